#include <debrief/analysis/recent.h>

#include "helpers.h"
#include "loading/window.h"

namespace debrief::analysis {

std::optional<double> Recent::per_second(std::uint64_t count) const {
  return ratio_of(1e9 * static_cast<double>(count), static_cast<double>(summary.elapsed.count()));
}

Recent summarize_recent(const std::string& path, Duration length) {
  // An operation is in the file a quarter of a second after it has ended, or has run for half a second.
  constexpr std::chrono::seconds delay{1};
  if (length <= Duration()) throw UsageError("a window must end after it begins");
  const RecordingStatus status = RecordingStatus::of(path);
  const CalendarTime to = std::max(status.is_live ? status.end - delay : status.end, status.start);
  const std::shared_ptr<const Profile> profile =
      load_tail(path, {.start = status.start,
                       .from = to - std::min(length, to - status.start),
                       .to = to,
                       .is_live = status.is_live});

  Recent recent{status.is_live, to, summarize(*profile)};
  Summary& summary = recent.summary;
  summary.accounts = {};
  // A chunk that is being written looks cut off, and a call that goes on has not ended.
  std::erase_if(summary.warnings, [&](const Warning& each) {
    return each.topic == Warning::EXCERPT || each.topic == Warning::UNFINISHED_REGIONS ||
           (each.topic == Warning::INCOMPLETE && status.is_live && !summary.is_damaged);
  });
  std::erase_if(summary.unfinished, [&](const UnfinishedFigures& each) {
    return status.is_live && profile->operations[each.operation].end < profile->end;  // Its process is gone.
  });
  return recent;
}

}  // namespace debrief::analysis
