#include <debrief/analysis/text.h>
#include <debrief/analysis/warnings.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace debrief::analysis {

namespace {

/// Only the nodes of one job measure how their clocks differ. A job's first process sets its place in time.
bool relies_on_calendar_clocks(const Profile& profile) {
  std::map<std::uint64_t, std::string> hosts;
  for (const RecordedProcess& process : profile.processes) hosts.try_emplace(process.job, process.host_name);
  return std::ranges::any_of(hosts, [&](const auto& job) { return job.second != hosts.begin()->second; });
}

void warn_of_excerpt(const Excerpt& excerpt, std::vector<Warning>& warnings) {
  if (excerpt.is_trimmed) {
    warnings.push_back({Warning::EXCERPT,
                        "the older part of the recording was discarded on purpose, by --keep, and times "
                        "count from the start of what is kept"});
  }
  warnings.push_back(
      {Warning::EXCERPT,
       fmt::format(
           "this covers only the window from {} to {}, so it has no critical path, span, lifetime or causes "
           "of slowness, which need the whole run; the counts of responses and requests are the whole run's",
           duration_text(Duration(excerpt.window.from)), duration_text(Duration(excerpt.window.to)))});
}

void warn_of_operations(const Profile& profile, std::vector<Warning>& warnings) {
  if (profile.one_in != 1) {
    warnings.push_back(
        {Warning::SAMPLED,
         fmt::format("only one operation in {} was recorded: counts, totals and utilisation are "
                     "those of that sample, and there is no critical path",
                     profile.one_in)});
  }
  if (why_no_critical_path(profile) == NoCriticalPath::DEPENDENCIES_UNKNOWN) {
    warnings.push_back(
        {Warning::DEPENDENCIES_UNKNOWN, fmt::format("{}, so there is no critical path or prediction",
                                                    explain(NoCriticalPath::DEPENDENCIES_UNKNOWN))});
  }
  if (profile.lost != 0) {
    warnings.push_back(
        {Warning::NODE_LOST, counted(profile.lost, "operation") + " failed because a node was lost"});
  }
  std::uint64_t passed_over = 0;
  for (const RecordedProcess& process : profile.processes) passed_over += process.passed_over;
  if (passed_over != 0) {
    warnings.push_back(
        {Warning::DISABLED_GROUPS,
         "disabled groups left out " + counted(passed_over, "operation") + ", whose time counts as idle"});
  }
}

void warn_of_the_unseen(const Profile& profile, std::vector<Warning>& warnings) {
  std::set<std::string_view> said;
  for (const RecordedProcess& process : profile.processes) {
    for (const std::string& note : process.notes) {
      if (said.insert(note).second) warnings.push_back({Warning::UNSEEN, valid_utf8(note)});
    }
  }
}

void warn_of_regions(const Profile& profile, std::vector<Warning>& warnings) {
  RegionFaults faults{.dropped = profile.regions.invalid_times};
  for (const RecordedProcess& process : profile.processes) {
    faults.unmatched_ends += process.region_faults.unmatched_ends;
    faults.unended += process.region_faults.unended;
    faults.dropped += process.region_faults.dropped;
  }
  if (faults != RegionFaults()) {
    warnings.push_back({Warning::REGION_FAULTS,
                        fmt::format("regions had {}, {} that had to be ended for the program, and {} dropped",
                                    counted(faults.unmatched_ends, "unmatched end"),
                                    counted(faults.unended, "call"), count_text(faults.dropped))});
  }
  if (profile.regions.unfinished != 0) {
    warnings.push_back(
        {Warning::UNFINISHED_REGIONS,
         counted(profile.regions.unfinished, "call path") +
             " had not ended when the recording did; only the time of the regions inside is known"});
  }
}

void warn_of_clocks(const Profile& profile, std::vector<Warning>& warnings) {
  if (profile.clock_error.count() > profile.end / 100) {
    warnings.push_back(
        {Warning::CLOCK_ERROR, fmt::format("the nodes' clocks may be off by {}, which is over 1% of the run",
                                           duration_text(profile.clock_error))});
  }
  if (relies_on_calendar_clocks(profile)) {
    warnings.push_back(
        {Warning::CALENDAR_CLOCKS,
         "separate jobs on different hosts are placed in time by those hosts' calendar clocks, "
         "whose error is not known"});
  }
}

}  // namespace

std::vector<Warning> warnings_about(const Profile& profile) {
  std::vector<Warning> warnings;
  warnings.reserve(profile.gaps.size());
  for (const std::string& gap : profile.gaps)
    warnings.push_back({Warning::INCOMPLETE, "the recording is incomplete: " + gap});
  if (profile.excerpt) warn_of_excerpt(*profile.excerpt, warnings);
  warn_of_the_unseen(profile, warnings);
  warn_of_operations(profile, warnings);
  warn_of_regions(profile, warnings);
  warn_of_clocks(profile, warnings);
  return warnings;
}

std::vector<Warning> warnings_about(const CriticalPath& path) {
  if (path.unknown <= path.length / 100) return {};
  return {{Warning::UNEXPLAINED_PATH,
           fmt::format("the recording does not explain {} of the critical path, which may have gone to "
                       "time-outs, waits for memory or operations that it lacks; the span may be too "
                       "short",
                       duration_text(path.unknown))}};
}

}  // namespace debrief::analysis
