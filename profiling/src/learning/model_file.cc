#include "learning/model_file.h"

#include <debrief/profiling/cost_model.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "learning/stored_text.h"

namespace debrief::detail {
namespace {

constexpr const char* model_key = "debrief_cost_model";
constexpr std::uintmax_t largest_model_bytes = std::uintmax_t{256} << 20U;
// By `ProcessorKind`. A transfer has none.
constexpr auto processor_names =
    std::to_array<std::string_view>({"", "cpu", "utility", "io", "gpu", "channel", "group"});

double number_between(const nlohmann::json& in, double least, double most) {
  if (!in.is_number() || in.get<double>() < least || in.get<double>() > most)
    throw std::invalid_argument("a size, a time or a noise is out of range");
  return in;
}

SavedCurve read_curve(const nlohmann::json& in) {
  SavedCurve curve{{.has_size = in.at("has_size")}, number_between(in.at("noise"), 0, 1000)};
  if (in.contains("task")) {
    const auto* const processor = std::ranges::find(processor_names, in.at("processor").get<std::string>());
    if (processor == processor_names.begin() || processor == processor_names.end())
      throw std::invalid_argument("a kind of processor is unknown");
    curve.key.name = stored_text(in.at("task"));
    curve.key.processor = static_cast<ProcessorKind>(processor - processor_names.begin());
  } else {
    curve.key.source.id = static_cast<std::uint64_t>(whole_number(in.at("source"), INT64_MIN, INT64_MAX));
    curve.key.target.id = static_cast<std::uint64_t>(whole_number(in.at("target"), INT64_MIN, INT64_MAX));
  }
  for (const nlohmann::json& sample : in.at("samples").get_ref<const nlohmann::json::array_t&>()) {
    curve.samples.push_back({CostCurve::x_of(number_between(sample.at(0), 1e-300, 1e300)),
                             std::log(number_between(sample.at(1), 1e-300, 1e300))});
  }
  return curve;
}

}  // namespace

void write_model(const std::string& path, const std::vector<SavedCurve>& curves) {
  std::string text = fmt::format(R"({{"{}": 1, "curves": [)", model_key);
  for (const char* separator = "\n"; const auto& [key, noise, samples] : curves) {
    nlohmann::json out{{"has_size", key.has_size}, {"noise", noise}, {"samples", nlohmann::json::array()}};
    if (key.is_transfer()) {
      out.update({{"source", key.source.id}, {"target", key.target.id}});
    } else {
      out.update({{"task", store_text(key.name)},
                  {"processor", processor_names.at(static_cast<std::size_t>(key.processor))}});
    }
    for (const auto& [x, y] : samples) out["samples"].push_back({std::exp(x), std::exp(y)});
    text += std::exchange(separator, ",\n") + out.dump();
  }
  replace_file(path, text + "\n]}\n");
}

std::vector<SavedCurve> read_model(const std::string& path) {
  std::ifstream in = open_saved_file(path);
  const auto refusal = [&path](std::string_view cause) {
    return DecodeError(fmt::format("{:?} is not a cost model: {}", path, cause));
  };
  if (std::error_code error; std::filesystem::file_size(path, error) > largest_model_bytes && !error)
    throw refusal("it is over 256 MiB");
  try {
    const nlohmann::json file = nlohmann::json::parse(in);
    if (!file.contains(model_key)) throw std::invalid_argument("it is some other JSON");
    if (const nlohmann::json& version = file[model_key]; !version.is_number() || version != 1)
      throw std::invalid_argument("it is in a format other than 1, perhaps from a newer Debrief");
    const auto& listed = file.at("curves").get_ref<const nlohmann::json::array_t&>();
    if (listed.size() > CostModel::most_kinds) throw std::invalid_argument("it has too many kinds");
    std::vector<SavedCurve> curves;
    std::ranges::transform(listed, std::back_inserter(curves), read_curve);
    return curves;
  } catch (const nlohmann::json::parse_error& error) {
    throw refusal(fmt::format("it is not JSON, or is cut off, at byte {}", error.byte));
  } catch (const nlohmann::json::exception&) {
    throw refusal("a field is missing, or has the wrong type");
  } catch (const std::invalid_argument& error) {
    throw refusal(error.what());
  }
}

}  // namespace debrief::detail
