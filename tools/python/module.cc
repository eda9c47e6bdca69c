// `debrief._core`, on which debrief/__init__.py builds. debrief/_core.pyi has the types.
#include <debrief/analysis.h>
#include <debrief/version.h>
#include <fmt/format.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <mutex>

#include "columns.h"
#include "responses.h"

namespace py = pybind11;
namespace analysis = debrief::analysis;

namespace {

std::shared_ptr<const analysis::Profile> read_profile(const std::string& path, const std::string& by) {
  if (path.find('\0') != std::string::npos) throw debrief::UsageError("a path cannot hold a null character");
  // Lets Ctrl-C through. Taking the GIL can mean a wait for another thread, so it is done only now and then.
  auto next_check = std::chrono::steady_clock::now();
  const auto progress = [&](double /*fraction*/) {
    if (std::chrono::steady_clock::now() < next_check) return;
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    next_check = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  };
  auto profile = analysis::load_profile(path, {.progress = progress, .split_by = by});
  if (!by.empty() && std::ranges::count(profile->tag_names, by) == 0)
    throw debrief::UsageError(fmt::format("no operation has the tag {:?}", by));
  return profile;
}

class Recording {
 public:
  Recording(const std::string& path, const std::string& by) : graph_(read_profile(path, by)), by_(by) {}

  const analysis::Profile& profile() const { return graph_.profile(); }

  std::vector<std::string> warnings() const {
    std::vector<std::string> texts;
    for (const analysis::Warning& warning : warnings_about(profile())) texts.push_back(warning.text);
    return texts;
  }

  py::tuple table(const std::string& name) const {
    analysis::DataTable table;
    {
      const py::gil_scoped_release released;
      table = make_table(name, graph_);
    }
    return py::make_tuple(raw_columns(table), table.warnings);
  }

  /// Needs no GIL.
  auto predict(std::optional<std::int64_t> cpus, const std::map<std::string, double>& faster) {
    analysis::Scenario scenario;
    // The library refuses either end of this range, with a message that gives the limits.
    if (cpus) scenario.cpus = std::clamp<std::int64_t>(*cpus, 0, analysis::Scenario::most_cpus + 1);
    for (const auto& [name, factor] : faster) {
      for (const analysis::Index kind : kinds_named(name)) scenario.faster[kind] = factor;
    }
    const analysis::Predictor predictor = this->predictor();
    return std::tuple(predictor.predict(scenario).count(), predictor.recorded_cpus(),
                      predictor.assumptions(scenario));
  }

 private:
  /// A name stands for the kinds of every type that have it, and for all that `by` has split from it.
  std::vector<analysis::Index> kinds_named(const std::string& name) const {
    const std::string split = fmt::format("{}, {} = ", name, by_);
    std::vector<analysis::Index> rows;
    for (analysis::Index row = 0; row < profile().kinds.size(); ++row) {
      const analysis::Kind& kind = profile().kinds[row];
      if (kind.does_work() && (kind.name == name || (!by_.empty() && kind.name.starts_with(split))))
        rows.push_back(row);
    }
    if (rows.empty())
      throw debrief::UsageError(fmt::format("no task, transfer or callback is named {:?}", name));
    return rows;
  }

  analysis::Predictor predictor() {
    const std::lock_guard lock(mutex_);
    if (!predictor_) predictor_.emplace(graph_);
    return *predictor_;
  }

  const analysis::Graph graph_;
  const std::string by_;
  std::mutex mutex_;  // For the predictor, which is made at its first use.
  std::optional<analysis::Predictor> predictor_;
};

void translate_error(std::exception_ptr thrown) {
  const auto raise = [](const char* type, const debrief::Error& error) {
    const py::object python_type = py::module_::import("debrief").attr(type);
    PyErr_SetObject(python_type.ptr(), py::str(analysis::valid_utf8(error.what())).ptr());
  };
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const debrief::LimitError& error) {
    raise("LimitError", error);
  } catch (const debrief::UsageError& error) {
    raise("UsageError", error);
  } catch (const debrief::DecodeError& error) {
    raise("DecodeError", error);
  } catch (const debrief::Error& error) {
    raise("Error", error);
  }
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  const py::call_guard<py::gil_scoped_release> without_gil;
  py::register_local_exception_translator(translate_error);
  module.attr("version") = DEBRIEF_VERSION_STRING;
  module.def("decode", decode_response);
  module.def(
      "load",
      [](const std::string& path, const std::string& by) { return std::make_unique<Recording>(path, by); },
      without_gil);
  py::class_<Recording>(module, "Recording")
      .def_property_readonly("elapsed_ns", [](const Recording& self) { return self.profile().end; })
      .def_property_readonly("is_damaged", [](const Recording& self) { return self.profile().is_damaged; })
      .def_property_readonly("warnings", &Recording::warnings)
      .def("table", &Recording::table)
      .def("predict", &Recording::predict, without_gil);
}
