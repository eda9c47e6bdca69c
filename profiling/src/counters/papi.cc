#include "counters/papi.h"

#include <papi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <mutex>

#include "counters/descriptors.h"
#include "process_state.h"

namespace debrief::detail {
namespace {

using enum CountStatus;

constexpr int cpu_component = 0;

// PAPI's tables of events and of sets are not safe to change from several threads. Reads take no lock.
constexpr Mutex& papi_mutex = process_locks.papi;

/// The descriptors that watching a set's coverage takes. The caller holds the lock.
std::size_t descriptors_for_coverage() {
  static const bool is_needed = has_hybrid_cores();
  return is_needed ? 2 : 0;
}

/// A preset takes one for each native event that it is derived from.
std::size_t descriptors_for(int code) {
  PAPI_event_info_t info{};
  return IS_PRESET(code) && PAPI_get_event_info(code, &info) == PAPI_OK ? std::max(info.count, 1U) : 1;
}

/// `PAPI_read` looks its set up in a table that moves when it grows, so it is made to grow before any read.
void reserve_event_sets() {
  std::array<int, 2048> sets{};
  sets.fill(PAPI_NULL);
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
  const MutexLock lock(papi_mutex);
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
  const MutexLock lock(papi_mutex);
  if (enter_papi() == FAILED) return {};
  std::array<char, PAPI_HUGE_STR_LEN> name{};
  return PAPI_event_code_to_name(code, name.data()) == PAPI_OK ? name.data() : "";
}

void leave_papi() {
  const MutexLock lock(papi_mutex);
  if (PAPI_is_initialized() != PAPI_NOT_INITED) PAPI_unregister_thread();
}

EventSet::EventSet(bool is_multiplexed) : status_(is_multiplexed ? ESTIMATE : EXACT) {
  const MutexLock lock(papi_mutex);
  if (PAPI_create_eventset(&handle_) != PAPI_OK ||
      PAPI_assign_eventset_component(handle_, cpu_component) != PAPI_OK ||
      (is_multiplexed && PAPI_set_multiplex(handle_) != PAPI_OK)) {
    status_ = FAILED;
  } else if (const std::size_t needed = is_multiplexed ? 0 : descriptors_for_coverage(); needed != 0) {
    descriptors_ = claim_descriptors(needed) ? needed : 0;
    if (descriptors_ == 0) status_ = TOO_MANY_AT_ONCE;
  }
}

EventSet::~EventSet() {
  const MutexLock lock(papi_mutex);
  release_descriptors(descriptors_);
  if (handle_ == PAPI_NULL || PAPI_is_initialized() == PAPI_NOT_INITED) return;
  PAPI_stop(handle_, nullptr);
  PAPI_cleanup_eventset(handle_);
  PAPI_destroy_eventset(&handle_);
}

CountStatus EventSet::add(int code) {
  if (!is_counted(status_)) return status_;
  codes_.reserve(codes_.size() + 2);  // Also for the task clock.
  const MutexLock lock(papi_mutex);
  const std::size_t needed = descriptors_for(code);
  if (!claim_descriptors(needed)) return TOO_MANY_AT_ONCE;
  const CountStatus status = add_event(code);
  if (is_counted(status)) {
    descriptors_ += needed;
  } else {
    release_descriptors(needed);
  }
  return status;
}

CountStatus EventSet::add_event(int code) {
  const int result = PAPI_add_event(handle_, code);
  // A full group shows as any of several codes, and the event is known to work by itself.
  if (result != PAPI_OK) return result == PAPI_EPERM ? NOT_PERMITTED : TOO_MANY_AT_ONCE;
  codes_.push_back(code);
  return status_;
}

CountStatus EventSet::watch_coverage() {
  int clock = 0;
  if (PAPI_event_name_to_code("perf::TASK-CLOCK", &clock) != PAPI_OK) return FAILED;
  clock_position_ = static_cast<std::size_t>(std::ranges::find(codes_, clock) - codes_.begin());
  const CountStatus status = clock_position_ == codes_.size() ? add_event(clock) : status_;
  return !is_counted(status) || coverage_.emplace().is_open() ? status : TOO_MANY_AT_ONCE;
}

// Events that take turns are each a group of their own, and PAPI scales their counts to the whole time.
CountStatus EventSet::start() {
  const MutexLock lock(papi_mutex);
  if (status_ == EXACT && descriptors_for_coverage() != 0) {
    if (const CountStatus status = watch_coverage(); !is_counted(status)) return status;
  }
  const int result = PAPI_start(handle_);
  if (result != PAPI_OK) return result == PAPI_EISRUN ? COUNTERS_IN_USE : FAILED;
  if (coverage_) coverage_->after_read(0);
  return status_;
}

CountStatus EventSet::read(std::span<long long> counts) {
  if (coverage_) coverage_->before_read();
  if (PAPI_is_initialized() == PAPI_NOT_INITED || PAPI_read(handle_, counts.data()) != PAPI_OK) return FAILED;
  return !coverage_ || coverage_->after_read(counts[clock_position_]) ? EXACT : PARTLY_COUNTED;
}

}  // namespace debrief::detail
