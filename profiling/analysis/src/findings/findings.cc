// Chooses the findings from the account of time, and asks the predictor what mending each would gain.
#include <debrief/analysis/text.h>

#include "background.h"
#include "findings/wording.h"

namespace debrief::analysis {

namespace {

constexpr std::size_t most_findings = 5;
// As shares of the processors' time:
constexpr double least_for_a_fault = 0.1;
constexpr double least_for_a_mention = 0.03;
constexpr double least_useful_when_healthy = 0.7;

/// Whether the busiest of the processors that the kind was pinned to ran at most twice as many of it as any
/// CPU did.
bool is_dealt_evenly(const Profile& profile, Index kind) {
  std::vector<std::uint64_t> counts(profile.tracks.size());
  for (const Operation& operation : profile.operations) {
    if (operation.is_work() && profile.kinds[operation.kind].family == profile.kinds[kind].family)
      ++counts[operation.track];
  }
  const std::uint64_t most = std::ranges::max(counts);
  for (std::size_t row = 0; row < counts.size(); ++row) {
    if (profile.tracks[row].processor.kind() == ProcessorKind::CPU && 2 * counts[row] < most) return false;
  }
  return true;
}

/// One for each cause, costliest first.
std::vector<Verdict> sum_by_cause(const Profile& profile, const TimeAccount& account) {
  std::map<Finding::Cause, Verdict> verdicts;
  const auto add = [&](const Verdict& part) {
    Verdict& verdict = verdicts.try_emplace(part.cause, Verdict{part.cause}).first->second;
    verdict.time += part.time;
    // Tiny callbacks are many only because the operations that they hear of are.
    const auto blame = [&](const Verdict& each) {
      const bool is_second_hand =
          each.cause == Finding::FINE_GRAIN && each.kind != none && profile.kinds[each.kind].is_callback();
      return std::pair(each.charge.time > 0 && !is_second_hand, each.charge.time);
    };
    if (blame(part) <= blame(verdict)) return;
    verdict.kind = part.kind;
    verdict.charge = part.charge;
  };
  for (const auto& [key, charge] : account.charges) {
    // What is still unfinished has a finding of its own.
    if (key.first != Finding::UNFINISHED || profile.unfinished.empty())
      add({key.first, charge.time, key.second, charge});
  }
  const auto rename = [&](Finding::Cause from, Finding::Cause to, const auto& applies) {
    const auto found = verdicts.find(from);
    if (found == verdicts.end() || !applies(found->second)) return;
    Verdict verdict = verdicts.extract(found).mapped();
    verdict.cause = to;
    add(verdict);
  };
  rename(Finding::PINNED, Finding::IMBALANCE,
         [&](const Verdict& each) { return is_dealt_evenly(profile, each.kind); });
  // One operation is no chain.
  rename(Finding::DEPENDENCY_CHAIN, Finding::SERIAL_SECTION,
         [](const Verdict& each) { return each.charge.time_of_example > 0.7 * each.time; });

  std::vector<Verdict> sorted;
  sorted.reserve(verdicts.size());
  for (const auto& [cause, verdict] : verdicts) sorted.push_back(verdict);
  std::ranges::stable_sort(sorted, std::greater(), &Verdict::time);
  return sorted;
}

/// The change that a finding advises, if it can be replayed, and words for it.
std::optional<std::pair<Scenario, std::string>> remedy_for(const Verdict& verdict, const Profile& profile,
                                                           const Habits& habits, const Predictor& predictor) {
  constexpr double at_once = 1e6;
  const auto remedy = [](Scenario scenario, std::string words) {
    return std::pair(std::move(scenario), std::move(words));
  };
  switch (verdict.cause) {
    case Finding::DEPENDENCY_CHAIN:
      return remedy({.faster = {{verdict.kind, 2}}}, "If that kind were twice as fast");
    case Finding::STRAGGLER:
      if (!habits.is_straggler(verdict.charge.example)) break;
      return remedy({.longest = {{verdict.kind, habits.median(verdict.kind)}}},
                    "If none took longer than the median");
    case Finding::OFF_CPU:
      return remedy({.stays_on_cpu = true}, "If no task left its CPU");
    case Finding::PINNED:
      if (profile.tracks[profile.operations[verdict.charge.example].track].processor.kind() !=
          ProcessorKind::CPU)
        break;
      return remedy({.unpins = true}, "If any CPU processor could run what is pinned to one");
    case Finding::SLOW_CALLBACK:
      return remedy({.faster = {{verdict.kind, at_once}}}, "If the callback took no time");
    case Finding::SATURATED:
      if (predictor.recorded_cpus() == 0 || predictor.recorded_cpus() > 1024 || !predictor.allows_more_cpus())
        break;
      return remedy({.cpus = 2 * predictor.recorded_cpus()},
                    fmt::format("With {} CPU processors", 2 * predictor.recorded_cpus()));
    default:
      break;
  }
  return std::nullopt;
}

void add_predicted_gains(const std::vector<Verdict>& verdicts, const Profile& profile, const Habits& habits,
                         const Predictor& predictor, std::span<Finding> findings) {
  constexpr std::size_t most_replayed = 2;  // Each takes a tenth as long as the rest of a report.
  const Duration elapsed(profile.end);
  struct Trial {
    std::size_t finding;
    std::string words;
    std::future<Duration> predicted;
  };
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < std::min(verdicts.size(), most_replayed); ++i) {
    if (const auto remedy = remedy_for(verdicts[i], profile, habits, predictor)) {
      trials.push_back({i, remedy->second, in_background([&predictor, scenario = remedy->first] {
                          return predictor.predict(scenario);
                        })});
    }
  }
  if (trials.empty()) return;
  const Duration unchanged = predictor.predict();
  for (auto& [i, words, predicted] : trials) {
    const Duration gain = std::clamp(unchanged - predicted.get(), Duration(), elapsed);
    findings[i].predicted_gain = gain;
    const bool is_slight = 50 * gain.count() < elapsed.count();
    findings[i].advice += is_slight
                              ? fmt::format(" {}, the run would be hardly faster.", words)
                              : fmt::format(" {}, the run would take {} less.", words, duration_text(gain));
  }
}

}  // namespace

std::string_view name_of(Finding::Cause cause) {
  constexpr auto names = std::to_array<std::string_view>(
      {"dependency_chain", "straggler", "imbalance", "fine_grain", "slow_launcher", "off_cpu", "pinned",
       "slow_callback", "serial_section", "unfinished", "saturated"});
  static_assert(names.size() == Finding::SATURATED + 1);
  return cause < names.size() ? names.at(cause) : std::string_view();
}

std::vector<Finding> find_findings(const Graph& graph, const Summary& summary,
                                   const std::optional<CriticalPath>& path,
                                   const std::optional<Predictor>& predictor) {
  const Profile& profile = graph.profile();
  const Habits habits(profile, summary);
  // In a sample, a processor that looks idle may have been busy. In an excerpt, what it waited for may lie
  // outside.
  const bool can_account =
      profile.one_in == 1 && !profile.excerpt && why_no_critical_path(profile) != NoCriticalPath::NO_WORK;
  // Most reports predict something, and laying the graph out for that takes about as long as the account.
  std::future<void> preparation;
  if (predictor) preparation = in_background([&] { predictor->prepare(); });
  TimeAccount account = can_account ? account_for_time(graph, summary, habits, path) : TimeAccount();
  const Wording wording(graph, summary, habits, account, path);
  std::vector<Finding> findings;
  if (!summary.unfinished.empty()) findings.push_back(wording.describe_unfinished());
  const double whole = account.whole;
  if (whole <= 0) return findings;

  std::vector<Verdict> verdicts = sum_by_cause(profile, account);
  const auto is_large = [&](double time) { return time >= least_for_a_fault * whole; };
  // A program that keeps its processors busy is not at fault if the machine now and then takes their cores.
  const bool has_fault = std::ranges::any_of(verdicts, [&](const Verdict& each) {
    return is_large(each.time - (each.cause == Finding::OFF_CPU ? account.without_core : 0));
  });
  std::erase_if(verdicts, [&](const Verdict& each) { return each.time < least_for_a_mention * whole; });
  if (!has_fault && findings.empty() && account.useful >= least_useful_when_healthy * whole) {
    std::erase_if(verdicts, [&](const Verdict& each) { return !is_large(each.time); });
    verdicts.insert(verdicts.begin(), {Finding::SATURATED, account.useful, account.most_useful_kind});
  }
  verdicts.resize(std::min(verdicts.size(), most_findings - findings.size()));
  for (const Verdict& verdict : verdicts) findings.push_back(wording.describe(verdict));
  account = {};  // The predictions can use its memory.
  if (predictor)
    add_predicted_gains(verdicts, profile, habits, *predictor, std::span(findings).last(verdicts.size()));
  return findings;
}

}  // namespace debrief::analysis
