// `debrief predict`.
#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "commands.h"
#include "output/text.h"
#include "profile.h"

namespace {

/// Reads "2", "1.5" or "2x".
std::optional<double> parse_factor(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  text = text.substr(0, text.find_last_not_of(" x") + 1);
  double factor = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), factor);
  return error == std::errc() && end == text.data() + text.size() && factor >= 1e-6 ? std::optional(factor)
                                                                                    : std::nullopt;
}

/// A name stands for the kinds of every type that have it, and for all that `--by` has split from it.
void add_faster(const Profile& profile, const PredictOptions& options, std::string_view name, double factor,
                Scenario& scenario) {
  const std::string_view trimmed = name.substr(0, name.find_last_not_of(' ') + 1);
  const std::string split = fmt::format("{}, {} = ", trimmed, options.by);
  bool is_known = false;
  for (Index row = 0; row < profile.kinds.size(); ++row) {
    const Kind& kind = profile.kinds[row];
    const bool is_named =
        kind.name == name || kind.name == trimmed || (!options.by.empty() && kind.name.starts_with(split));
    if (!is_named || !kind.does_work()) continue;
    scenario.faster[row] = factor;
    is_known = true;
  }
  if (is_known) return;
  throw std::runtime_error(fmt::format(
      "no task, transfer or callback is named {}; `debrief report` lists the kinds", one_line(name)));
}

}  // namespace

int predict(const PredictOptions& options) {
  std::vector<std::pair<std::string, double>> changes;
  for (const std::string& change : options.faster) {
    const std::size_t sign = change.rfind('=');
    const std::optional<double> factor =
        sign != std::string::npos ? parse_factor(std::string_view(change).substr(sign + 1)) : std::nullopt;
    if (!factor) {
      say(fmt::format("--faster takes KIND=FACTOR, with a factor above zero, and not {}", one_line(change)));
      return EXIT_USAGE;
    }
    changes.emplace_back(change.substr(0, sign), *factor);
  }

  const std::shared_ptr<const Profile> profile = read_profile(options.file, {.split_by = options.by});
  const Predictor predictor{Graph(profile)};
  Scenario scenario{.cpus = options.cpus};
  for (const auto& [name, factor] : changes) add_faster(*profile, options, name, factor, scenario);
  const Duration predicted = predictor.predict(scenario);
  const Duration elapsed(profile->end);
  const std::uint32_t cpus = options.cpus.value_or(predictor.recorded_cpus());
  const std::vector<std::string> assumptions = predictor.assumptions(scenario);
  std::vector<std::string> warnings;
  for (const Warning& warning : warnings_about(*profile)) warnings.push_back(warning.text);

  if (options.json) {
    const nlohmann::ordered_json out{{"file", profile->path},
                                     {"elapsed_ns", elapsed.count()},
                                     {"predicted_ns", predicted.count()},
                                     {"recorded_cpus", predictor.recorded_cpus()},
                                     {"cpus", cpus},
                                     {"assumptions", assumptions},
                                     {"warnings", warnings}};
    fmt::print("{}\n", out.dump(2));
  } else {
    for (const std::string& warning : warnings) say(warning);
    fmt::print("Recorded:  {} on {}\n", duration_text(elapsed),
               counted(predictor.recorded_cpus(), "CPU processor"));
    fmt::print("Predicted: {} on {}", duration_text(predicted), counted(cpus, "CPU processor"));
    for (const auto& [name, factor] : changes)
      fmt::print(", with {} {:g} times as fast", one_line(name), factor);
    if (predicted.count() != 0)
      fmt::print("\nThe run would be {:.2f} times as fast.",
                 static_cast<double>(elapsed.count()) / static_cast<double>(predicted.count()));
    fmt::print("\n\nThis assumes that\n");
    for (const std::string& assumption : assumptions) fmt::print("- {}\n", assumption);
  }
  return profile->is_damaged ? EXIT_DAMAGED : 0;
}
