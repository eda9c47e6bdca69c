/// @file
/// What makes the figures of a profile doubtful.
#pragma once

#include <debrief/analysis/critical_path.h>

#pragma GCC visibility push(default)

namespace debrief::analysis {

struct Warning {
  enum Topic : std::uint8_t {
    INCOMPLETE,
    SAMPLED,
    DEPENDENCIES_UNKNOWN,
    NODE_LOST,
    DISABLED_GROUPS,
    REGION_FAULTS,
    UNFINISHED_REGIONS,
    CLOCK_ERROR,
    CALENDAR_CLOCKS,  ///< Jobs on different hosts are placed in time by clocks that were never compared.
    UNEXPLAINED_PATH,
    UNSEEN,   ///< A host says that the program did something which it could not record.
    EXCERPT,  ///< The profile is of a window, or of a trimmed recording.
  };

  Topic topic = INCOMPLETE;
  std::string text;  ///< A sentence for people, with no capital or full stop. Its wording may change.
};

std::vector<Warning> warnings_about(const Profile& profile);
/// There is one if the recording does not explain over 1% of the path.
std::vector<Warning> warnings_about(const CriticalPath& path);

}  // namespace debrief::analysis

#pragma GCC visibility pop
