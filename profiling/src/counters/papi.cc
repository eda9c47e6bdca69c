#include "counters/papi.h"

#include <papi.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <mutex>

namespace debrief::detail {
namespace {

using enum CountStatus;

constexpr int cpu_component = 0;

// PAPI's tables of events and of sets are not safe to change from several threads. Reads take no lock.
constinit std::mutex papi_mutex;

/// `PAPI_read` looks its set up in a table that moves when it grows, so it is made to grow before any read.
void reserve_event_sets() {
  std::vector<int> sets(2048, PAPI_NULL);
  for (int& set : sets) PAPI_create_eventset(&set);
  for (int& set : sets) PAPI_destroy_eventset(&set);
}

CountStatus start_papi() {
  if (PAPI_is_initialized() == PAPI_NOT_INITED && PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
    return FAILED;
  const auto thread_id = [] { return static_cast<unsigned long>(gettid()); };
  if (PAPI_thread_id() == static_cast<unsigned long>(PAPI_EMISC) && PAPI_thread_init(thread_id) != PAPI_OK)
    return FAILED;
  const PAPI_component_info_t* component = PAPI_get_component_info(cpu_component);
  if (component == nullptr) return FAILED;
  if (component->disabled != 0) {  // The same code stands for all three causes.
    const std::string_view reason = component->disabled_reason;
    if (reason.find("paranoid") != std::string_view::npos) return NOT_PERMITTED;
    return reason.find("PMU") != std::string_view::npos ? UNKNOWN_PROCESSOR : NO_KERNEL_SUPPORT;
  }
  PAPI_multiplex_init();
  reserve_event_sets();
  return EXACT;
}

/// Needs the lock. It also registers the thread, since looking a name up on an unknown one crashes PAPI.
CountStatus enter_papi() {
  static const CountStatus status = start_papi();
  if (status != FAILED && PAPI_register_thread() != PAPI_OK) return FAILED;
  return status;
}

/// The component's own status cannot be trusted: it is active even where the kernel refuses every event.
CountStatus try_alone(int code) {
  int set = PAPI_NULL;
  if (PAPI_create_eventset(&set) != PAPI_OK) return FAILED;
  errno = 0;
  const int result = PAPI_add_event(set, code);
  const int system_error = errno;
  PAPI_cleanup_eventset(set);
  PAPI_destroy_eventset(&set);
  if (result == PAPI_OK || result == PAPI_ECOUNT) return EXACT;  // Descriptors may be free again later.
  if (result == PAPI_EPERM) return NOT_PERMITTED;
  return system_error == ENOSYS ? NO_KERNEL_SUPPORT : NOT_ON_THIS_PROCESSOR;
}

/// Why an event that the processor seems to lack cannot be counted, judging by one that every processor has.
CountStatus explain_lack() {
  int cycles = 0;
  if (PAPI_event_name_to_code("perf::CYCLES", &cycles) != PAPI_OK) return NOT_ON_THIS_PROCESSOR;
  const CountStatus status = try_alone(cycles);
  if (status == EXACT) return NOT_ON_THIS_PROCESSOR;
  return status == NOT_ON_THIS_PROCESSOR ? NO_HARDWARE_COUNTERS : status;
}

}  // namespace

KnownEvent try_event(const std::string& name) {
  const std::lock_guard lock(papi_mutex);
  KnownEvent event{{.name = name, .counted_as = name, .status = enter_papi()}};
  if (event.status != EXACT) return event;
  PAPI_event_info_t info{};
  if (PAPI_event_name_to_code(name.c_str(), &event.code) != PAPI_OK ||
      PAPI_get_event_info(event.code, &info) != PAPI_OK) {
    event.status = NO_SUCH_EVENT;
    return event;
  }
  event.label = info.short_descr;
  event.description = info.long_descr;
  const bool is_clock =
      event.description.starts_with("PERF_COUNT_SW_") && event.description.ends_with("_CLOCK");
  event.unit = is_clock ? "ns" : info.units;
  event.status = info.component_index == cpu_component ? try_alone(event.code) : NOT_PER_THREAD;
  if (event.status == NOT_ON_THIS_PROCESSOR) event.status = explain_lack();
  return event;
}

std::string event_name(int code) {
  const std::lock_guard lock(papi_mutex);
  if (enter_papi() == FAILED) return {};
  std::array<char, PAPI_HUGE_STR_LEN> name{};
  return PAPI_event_code_to_name(code, name.data()) == PAPI_OK ? name.data() : "";
}

void leave_papi() {
  const std::lock_guard lock(papi_mutex);
  if (PAPI_is_initialized() != PAPI_NOT_INITED) PAPI_unregister_thread();
}

EventSet::EventSet(bool is_multiplexed) : status_(is_multiplexed ? ESTIMATE : EXACT) {
  const std::lock_guard lock(papi_mutex);
  if (PAPI_create_eventset(&handle_) != PAPI_OK ||
      PAPI_assign_eventset_component(handle_, cpu_component) != PAPI_OK ||
      (is_multiplexed && PAPI_set_multiplex(handle_) != PAPI_OK)) {
    status_ = FAILED;
  }
}

EventSet::~EventSet() {
  const std::lock_guard lock(papi_mutex);
  if (handle_ == PAPI_NULL || PAPI_is_initialized() == PAPI_NOT_INITED) return;
  PAPI_stop(handle_, nullptr);
  PAPI_cleanup_eventset(handle_);
  PAPI_destroy_eventset(&handle_);
}

// NOLINTBEGIN(readability-make-member-function-const): they change the set behind the handle.
CountStatus EventSet::add(int code) {
  if (!is_counted(status_)) return status_;
  const std::lock_guard lock(papi_mutex);
  const int result = PAPI_add_event(handle_, code);
  // A full group shows as any of several codes, and the event is known to work by itself.
  if (result != PAPI_OK) return result == PAPI_EPERM ? NOT_PERMITTED : TOO_MANY_AT_ONCE;
  return status_;
}

CountStatus EventSet::start() {
  const std::lock_guard lock(papi_mutex);
  const int result = PAPI_start(handle_);
  if (result != PAPI_OK) return result == PAPI_EISRUN ? COUNTERS_IN_USE : FAILED;
  return status_;
}
// NOLINTEND(readability-make-member-function-const)

bool EventSet::read(std::span<long long> counts) const {
  return PAPI_is_initialized() != PAPI_NOT_INITED && PAPI_read(handle_, counts.data()) == PAPI_OK;
}

}  // namespace debrief::detail
