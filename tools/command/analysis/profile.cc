#include <fmt/format.h>

#include "analysis/loader.h"
#include "output/progress.h"
#include "output/text.h"

using namespace debrief;

namespace {

/// Real entries take some bytes each, if only for their times. So a small file cannot fill the memory.
void check_size(const Profile& profile, std::uintmax_t file_bytes) {
  const std::size_t entries = profile.operations.size() + profile.links.size() + profile.waits.size() +
                              profile.blockages.size() + profile.device_work.size() +
                              profile.counter_values.size() + profile.regions.spans.size() +
                              profile.regions.points.size();
  if (entries > 1'000'000 + 8 * file_bytes)
    throw DecodeError(fmt::format("{:?} unpacks to more than any real run of its size could", profile.path));
}

/// Only the nodes of one job measure how their clocks differ.
bool relies_on_calendars(const Profile& profile) {
  std::map<std::uint64_t, std::string> hosts;  // Of each job's first process, which sets its place in time.
  for (const RecordedProcess& process : profile.processes) hosts.try_emplace(process.job, process.host_name);
  return std::ranges::any_of(hosts, [&](const auto& job) { return job.second != hosts.begin()->second; });
}

}  // namespace

const Program& Profile::program_of(NodeId node) const {
  return *std::prev(std::ranges::upper_bound(programs, node, {}, &Program::first_node));
}

std::string Profile::name_of(NodeId node) const {
  if (programs.size() == 1) return fmt::format("node {}", node);
  const Program& program = program_of(node);
  const auto number = &program - programs.data() + 1;
  return program.nodes > 1 ? fmt::format("job {} node {}", number, node - program.first_node)
                           : fmt::format("process {}", number);
}

std::string Profile::name_of(MemoryId memory) const {
  const std::string name = printed(MemoryId::make(0, memory.kind(), memory.index()));
  const bool has_nodes = programs.size() > 1 || programs.front().nodes > 1;
  return has_nodes || memory.node() != 0 ? fmt::format("{} {}", name_of(memory.node()), name) : name;
}

std::string Profile::event_text(const Operation& operation, Key event) const {
  return event != 0 ? fmt::format("{:#x}", event - places[operation.process].key_offset) : "";
}

Profile load_profile(const std::string& path) {
  RecordingReader reader(path);
  Profile profile;
  profile.path = valid_utf8(path);
  Loader loader(profile);
  Progress progress("reading");
  std::uint64_t malformed = 0;
  reader.read({.response =
                   [&](const ProfilingResponse& response) {
                     try {
                       loader.add(response);
                     } catch (const DecodeError&) {
                       ++malformed;
                     }
                   },
               .link = [&](const EventLink& link) { loader.add(link); },
               .region = [&](const RegionEvent& event) { loader.add(event); },
               .process =
                   [&](const RecordedProcess& process) {
                     progress.show(reader.fraction_read());
                     check_size(profile, reader.size());
                     loader.begin(process);
                   }});
  loader.finish();
  profile.processes = reader.processes();  // The same ones in the same order, with their final counts.
  profile.gaps = reader.gaps();
  if (malformed != 0) profile.gaps.push_back(fmt::format("{} of the responses are malformed", malformed));
  profile.is_damaged = reader.is_damaged() || malformed != 0;
  return profile;
}

std::vector<std::string> warnings_about(const Profile& profile) {
  std::vector<std::string> warnings;
  warnings.reserve(profile.gaps.size());
  for (const std::string& gap : profile.gaps) warnings.push_back("the recording is incomplete: " + gap);
  if (profile.one_in != 1) {
    warnings.push_back(fmt::format(
        "only one operation in {} was recorded: counts, totals and utilisation are those of that sample, and "
        "there is no critical path",
        profile.one_in));
  }
  if (profile.lost != 0)
    warnings.push_back(counted(profile.lost, "operation") + " failed because a node was lost");
  RegionFaults faults{.dropped = profile.regions.incredible};
  std::uint64_t passed_over = 0;
  for (const RecordedProcess& process : profile.processes) {
    passed_over += process.passed_over;
    faults = {faults.unmatched_ends + process.region_faults.unmatched_ends,
              faults.unended + process.region_faults.unended, faults.dropped + process.region_faults.dropped};
  }
  if (passed_over != 0)
    warnings.push_back("disabled groups left out " + counted(passed_over, "operation") +
                       ", whose time counts as idle");
  if (faults != RegionFaults()) {
    warnings.push_back(fmt::format("regions had {}, {} that had to be ended for the program, and {} dropped",
                                   counted(faults.unmatched_ends, "unmatched end"),
                                   counted(faults.unended, "call"), count_text(faults.dropped)));
  }
  if (profile.regions.unfinished != 0) {
    warnings.push_back(counted(profile.regions.unfinished, "call path") +
                       " had not ended when the recording did; only the time of the regions inside is known");
  }
  if (profile.clock_error > profile.elapsed / 100) {
    warnings.push_back(fmt::format("the nodes' clocks may be off by {}, which is over 1% of the run",
                                   duration_text(static_cast<double>(profile.clock_error))));
  }
  if (relies_on_calendars(profile)) {
    warnings.emplace_back(
        "separate jobs on different hosts are placed in time by those hosts' calendar clocks, whose error is "
        "not known");
  }
  return warnings;
}
