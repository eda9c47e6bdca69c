#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/report.h"
#include "commands.h"
#include "output/text.h"

namespace {

struct Run {
  explicit Run(const std::string& path) {
    const Profile profile = load_profile(path);
    for (const std::string& warning : warnings_about(profile)) say(one_line(path) + ": " + warning);
    report = make_report(profile);
    is_damaged = profile.is_damaged;
    for (const Json& kind : report["kinds"]) {
      kinds[{kind["name"], kind["type"]}] = kind;
      failed += kind["failed"].get<std::uint64_t>();
    }
  }

  /// A kind with less than a hundredth of the running time is mostly noise, and cannot fail the comparison.
  bool matters(const Json& kind) const {
    return 100 * kind["running_ns"].get<double>() >= report["time"]["running_ns"].get<double>() &&
           kind["running_ns"] != 0;
  }

  Json report;
  std::map<std::pair<std::string, std::string>, Json> kinds;
  std::uint64_t failed = 0;
  bool is_damaged = false;
};

/// In percent.
std::optional<double> change(const Json& before, const Json& after) {
  if (before.is_null() || after.is_null() || before == 0) return std::nullopt;
  return 100 * (after.get<double>() - before.get<double>()) / before.get<double>();
}

std::string change_text(std::optional<double> percent) {
  return percent ? fmt::format("{:+.1f}%", *percent) : "-";
}
std::string time_or_dash(const Json& value) { return value.is_null() ? "-" : duration_text(value); }
std::string count_or_dash(const Json& value) { return value.is_null() ? "-" : count_text(value); }

struct Pair {
  /// What the kind adds to the run, or takes off.
  double weight() const { return std::abs(after.value("total_ns", 0.0) - before.value("total_ns", 0.0)); }

  std::string name;
  Json before = Json::object();
  Json after = Json::object();
};

std::vector<Pair> pair_kinds(const Run& before, const Run& after) {
  std::map<std::pair<std::string, std::string>, Pair> by_name;
  for (const auto& [key, kind] : before.kinds) by_name[key].before = kind;
  for (const auto& [key, kind] : after.kinds) by_name[key].after = kind;
  std::vector<Pair> pairs;
  for (auto& [key, pair] : by_name) {
    pair.name = one_line(key.first) + (key.second == "task" ? "" : " (" + key.second + ")");
    pairs.push_back(std::move(pair));
  }
  std::ranges::stable_sort(pairs, std::greater(), &Pair::weight);
  return pairs;
}

std::string note_on(const Json& a, const Json& b) {
  if (a.empty() || b.empty()) return a.empty() ? "only in B" : "only in A";
  if (a["failed"] == b["failed"]) return {};
  return fmt::format("{} failed in A, {} in B", count_or_dash(a["failed"]), count_or_dash(b["failed"]));
}

}  // namespace

int diff(const DiffOptions& options) {
  const Run before(options.before);
  const Run after(options.after);
  std::vector<std::string> slowdowns;
  const auto judge = [&](const std::string& what, std::optional<double> percent) {
    if (options.fail_over && percent > options.fail_over)
      slowdowns.push_back(what + " " + change_text(percent));
  };
  const std::optional<double> overall = change(before.report["elapsed_ns"], after.report["elapsed_ns"]);
  judge("the run time", overall);
  fmt::print("A: {}\nB: {}\nRun time: {} in A, {} in B ({})\n", one_line(options.before),
             one_line(options.after), time_or_dash(before.report["elapsed_ns"]),
             time_or_dash(after.report["elapsed_ns"]), change_text(overall));

  Table table(
      {"kind<", "count A", "count B", "median A", "median B", "change", "total A", "total B", "change", "<"});
  for (const auto& [name, a, b] : pair_kinds(before, after)) {
    const auto field = [](const Json& kind, const char* key) { return kind.value(key, Json()); };
    const std::optional<double> median = change(field(a, "median_ns"), field(b, "median_ns"));
    if (median && (before.matters(a) || after.matters(b))) judge("the median of " + name, median);
    table.add({name, count_or_dash(field(a, "count")), count_or_dash(field(b, "count")),
               time_or_dash(field(a, "median_ns")), time_or_dash(field(b, "median_ns")), change_text(median),
               time_or_dash(field(a, "total_ns")), time_or_dash(field(b, "total_ns")),
               change_text(change(field(a, "total_ns"), field(b, "total_ns"))), note_on(a, b)});
  }
  table.print();

  if (options.fail_over && (after.failed > before.failed || (after.kinds.empty() && !before.kinds.empty())))
    throw std::runtime_error("B has more failures than A, or no operations, so its times show nothing");
  if (!slowdowns.empty()) {
    fmt::print("\nSlower by more than {:g}%: {}\n", *options.fail_over, fmt::join(slowdowns, "; "));
    return EXIT_SLOWER;
  }
  // A run that was cut short would pass for a fast one.
  const bool is_partial = before.report["complete"] == false || after.report["complete"] == false;
  if (options.fail_over && is_partial)
    say("a recording that is incomplete cannot show that there is no slowdown");
  return before.is_damaged || after.is_damaged || (options.fail_over && is_partial) ? EXIT_DAMAGED : 0;
}
