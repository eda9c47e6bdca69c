#include "tuning/history.h"

#include <debrief/profiling/errors.h>
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "saved_file.h"

namespace debrief::detail {
namespace {

using Json = nlohmann::json;

constexpr int version = 1;
constexpr const char* version_key = "debrief_tuner_history";

Json ratio_to_json(std::optional<double> ratio) { return ratio ? Json(*ratio) : Json(); }

/// Throws `std::invalid_argument`, and Json's own exceptions.
TunerPhase read_phase(const Json& in) {
  const auto whole = [](const Json& number, double lowest, double highest, const std::string& name) {
    const double value = number.is_number() ? number.get<double>() : std::nan("");
    if (value != std::trunc(value) || value < lowest || value > highest)
      throw std::invalid_argument(fmt::format("{:?} is not a whole number in range", name));
    return number.get<std::int64_t>();
  };
  const auto ratio = [&](const char* name) -> std::optional<double> {
    const auto found = in.find(name);
    if (found == in.end() || found->is_null()) return std::nullopt;
    if (found->get<double>() < 0 || found->get<double>() > 1)
      throw std::invalid_argument(fmt::format("{} is not from 0 to 1", name));
    return found->get<double>();
  };
  TunerPhase phase{{},
                   Duration(whole(in.at("time_ns"), 0, 9.2e18, "time_ns")),
                   ratio("idle_ratio"),
                   ratio("overhead_ratio")};
  for (const auto& [name, value] : in.at("values").get_ref<const Json::object_t&>())
    phase.values[name] = static_cast<int>(whole(value, INT_MIN, INT_MAX, name));
  return phase;
}

}  // namespace

void write_history(const std::string& path, const std::vector<TunerPhase>& phases) {
  std::ostringstream out;
  out << fmt::format(R"({{"{}": {}, "phases": [)", version_key, version);
  for (const char* separator = "\n"; const TunerPhase& phase : phases) {
    out << std::exchange(separator, ",\n")
        << Json{{"values", phase.values},
                {"time_ns", phase.time.count()},
                {"idle_ratio", ratio_to_json(phase.idle_ratio)},
                {"overhead_ratio", ratio_to_json(phase.overhead_ratio)}};
  }
  out << "\n]}\n";
  replace_file(path, out.view());
}

std::vector<TunerPhase> read_history(const std::string& path) {
  std::ifstream in = open_saved_file(path);
  std::vector<TunerPhase> phases;
  try {
    const Json file = Json::parse(in);
    if (const Json& found = file.at(version_key); !found.is_number() || found != version)
      throw std::invalid_argument("it is in a format other than 1, perhaps from a newer Debrief");
    for (const Json& phase : file.at("phases").get_ref<const Json::array_t&>())
      phases.push_back(read_phase(phase));
  } catch (const std::exception& error) {
    throw DecodeError(fmt::format("{:?} is not a tuner's history: {}", path, error.what()));
  }
  return phases;
}

}  // namespace debrief::detail
