#include <fmt/core.h>

#include "analysis/loader.h"
#include "output/progress.h"
#include "output/text.h"

using namespace debrief;

std::string Profile::name_of(MemoryId memory) const {
  const std::string name = printed(MemoryId::make(0, memory.kind(), memory.index()));
  const bool has_nodes = !processes.empty() && processes.back().nodes > 1;
  return has_nodes || memory.node() != 0 ? fmt::format("node {} {}", memory.node(), name) : name;
}

std::string Profile::event_text(const Operation& operation, Key event) const {
  return event != 0 ? fmt::format("{:#x}", event - key_offsets[operation.process]) : "";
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
               .process =
                   [&](const RecordedProcess& process) {
                     progress.show(reader.fraction_read());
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
  if (profile.clock_error > profile.elapsed / 100) {
    warnings.push_back(fmt::format("the nodes' clocks may be off by {}, which is over 1% of the run",
                                   duration_text(static_cast<double>(profile.clock_error))));
  }
  return warnings;
}
