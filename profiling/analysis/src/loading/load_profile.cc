#include <debrief/analysis/text.h>
#include <fmt/format.h>

#include <algorithm>

#include "loading/pipeline.h"

namespace debrief::analysis {

namespace {

void read_into(Profile& profile, const std::string& path, RecordingReader& reader, ProcessPlacer& placer,
               const LoadOptions& options, const std::optional<CalendarWindow>& window) {
  profile.path = valid_utf8(path);
  Loader loader(profile, placer, options, window);
  Pipeline pipeline(reader, loader);
  const std::uint64_t malformed = pipeline.run(options.progress);
  placer.finish(reader.processes());
  loader.finish();
  profile.gaps = reader.gaps();
  if (malformed != 0) profile.gaps.push_back(fmt::format("{} of the responses are malformed", malformed));
  profile.is_damaged = reader.is_damaged() || malformed != 0;
}

/// Null if the file has lost more than `window` allows for.
std::shared_ptr<const Profile> try_to_load(const std::string& path, const LoadOptions& options,
                                           const std::optional<CalendarWindow>& window) {
  for (std::optional<ProcessPlacer::JobNodes> job_nodes;;) {
    const auto profile = std::make_shared<Profile>();
    ProcessPlacer placer(*profile, job_nodes.value_or(ProcessPlacer::JobNodes()));
    RecordingReader reader(path);
    const auto is_covered = [&] {
      return reader.discarded_until() <= (window ? std::optional(window->from) : std::nullopt);
    };
    if (is_covered()) read_into(*profile, path, reader, placer, options, window);
    if (!is_covered()) return nullptr;
    if (!placer.has_misplaced() || job_nodes) return profile;
    job_nodes = placer.job_nodes();
  }
}

}  // namespace

std::shared_ptr<const Profile> load_profile(const std::string& path, const LoadOptions& options) {
  if (!options.from && !options.to && !options.last) {
    if (std::shared_ptr<const Profile> whole = try_to_load(path, options, std::nullopt)) return whole;
  }
  // A live file may be trimmed between the two readings. The window then begins later.
  constexpr int most_attempts = 20;
  std::optional<CalendarWindow> window;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::optional<CalendarTime> kept = RecordingReader(path).discarded_until();
    if (window && kept && *kept > window->from && *kept < window->to && !options.from && !options.to) {
      window = {*kept, *kept, window->to, true};
    } else {
      window = find_window(path, options);
    }
    if (std::shared_ptr<const Profile> part = try_to_load(path, options, window)) return part;
  }
  throw UsageError(fmt::format("{:?} is trimmed faster than it can be read; read a copy of it", path));
}

std::shared_ptr<const Profile> load_tail(const std::string& path, const CalendarWindow& window) {
  // That far back there is a list of what is running, and chunks are in order to well within a second.
  const CalendarTime since =
      std::min(window.from, window.to - RunningList::longest_pause) - std::chrono::seconds(1);
  RecordingReader survey(path, since);
  survey.read(RecordingReader::Visitor());
  RecordingReader reader(path, since);
  // The processes are numbered in an order that does not depend on which of them wrote first.
  std::vector<RecordedProcess> processes = survey.processes();
  std::ranges::stable_sort(processes, {}, [](const RecordedProcess& each) {
    return std::tuple(each.nodes == 1, each.zero_time, each.job, each.node);
  });
  CalendarWindow kept = window;
  kept.from = std::clamp(reader.discarded_until().value_or(window.from), window.from, window.to);
  const auto profile = std::make_shared<Profile>();
  ProcessPlacer placer(*profile, {});
  for (const RecordedProcess& process : processes) placer.place(process);
  read_into(*profile, path, reader, placer, {.with_dependencies = false}, kept);
  return profile;
}

}  // namespace debrief::analysis
