#include "counters/papi.h"

// NOLINTBEGIN(readability-convert-member-functions-to-static, readability-make-member-function-const)
namespace debrief::detail {

KnownEvent try_event(const std::string& name) {
  return {{.name = name, .counted_as = name, .status = CountStatus::BUILT_WITHOUT_PAPI}};
}

std::string event_name(int /*code*/) { return {}; }

void leave_papi() {}

EventSet::EventSet(bool /*is_multiplexed*/) {}

EventSet::~EventSet() = default;

CountStatus EventSet::add(int /*code*/) { return status_; }

CountStatus EventSet::start() { return status_; }

CountStatus EventSet::read(std::span<long long> /*counts*/) { return status_; }

}  // namespace debrief::detail
// NOLINTEND(readability-convert-member-functions-to-static, readability-make-member-function-const)
