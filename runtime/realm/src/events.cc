// Events, barriers and the exceptions that waits throw.
#include <debrief/runtime/detail/symbols.h>
#include <fmt/format.h>
#include <realm/native.h>

#include <boost/container/small_vector.hpp>
#include <boost/stacktrace.hpp>

namespace debrief::detail::realm {

std::ostream& print_id(std::ostream& out, realm_id_t id) { return out << fmt::format("{:x}", id); }

ByteSpan span_of(const void* data, std::size_t size) {
  if (data == nullptr && size != 0)
    throw UsageError(fmt::format("a null pointer was given for {} bytes", size));
  return {static_cast<const std::byte*>(data), size};
}

}  // namespace debrief::detail::realm

namespace Realm {
namespace {

using debrief::EventState;
using debrief::WaitResult;
using debrief::detail::realm::span_of;
using debrief::realm::native;

template <class Events>
Event merge(const Events& events, debrief::Event (*merge_natively)(std::span<const debrief::Event>)) {
  boost::container::small_vector<debrief::Event, 8> inputs;
  for (const Event event : events) inputs.push_back(native(event));
  return {merge_natively({inputs.data(), inputs.size()}).id};
}

/// Converts a wait's result to Realm's form: sets `poisoned`, and returns false for a time-out.
bool report(WaitResult result, bool& poisoned) {
  poisoned = result == WaitResult::POISONED || result == WaitResult::CANCELLED;
  return result != WaitResult::TIMED_OUT;
}

}  // namespace

bool Event::has_triggered() const {
  bool poisoned = false;
  const bool fired = has_triggered_faultaware(poisoned);
  if (poisoned) throw PoisonedEventException(*this);
  return fired;
}

bool Event::has_triggered_faultaware(bool& poisoned) const {
  const EventState state = native(*this).state();
  poisoned = state == EventState::POISONED;
  return state != EventState::PENDING;
}

void Event::wait() const {
  try {
    native(*this).wait();
  } catch (const debrief::PoisonedEventError&) {
    throw PoisonedEventException(*this);
  } catch (const debrief::CancelledError& error) {
    throw CancellationException(error);
  }
}

void Event::wait_faultaware(bool& poisoned) const { report(native(*this).wait_faultaware(), poisoned); }

void Event::external_wait() const { external_timedwait(LLONG_MAX); }

void Event::external_wait_faultaware(bool& poisoned) const {
  external_timedwait_faultaware(poisoned, LLONG_MAX);
}

bool Event::external_timedwait(long long max_ns) const {
  bool poisoned = false;
  const bool fired = external_timedwait_faultaware(poisoned, max_ns);
  if (poisoned) wait();  // Throws at once, for the poison or for the task's cancellation.
  return fired;
}

bool Event::external_timedwait_faultaware(bool& poisoned, long long max_ns) const {
  return report(native(*this).wait_holding_processor(debrief::Duration(max_ns)), poisoned);
}

void Event::cancel_operation(const void* reason_data, std::size_t reason_size) const {
  native(*this).cancel(span_of(reason_data, reason_size));
}

void Event::set_operation_priority(int new_priority) const { native(*this).set_priority(new_priority); }

Event Event::merge_events(std::span<const Event> wait_for) { return merge(wait_for, debrief::Event::merge); }

Event Event::merge_events(const std::set<Event>& wait_for) { return merge(wait_for, debrief::Event::merge); }

Event Event::merge_events_ignorefaults(std::span<const Event> wait_for) {
  return merge(wait_for, debrief::Event::merge_ignoring_faults);
}

Event Event::merge_events_ignorefaults(const std::set<Event>& wait_for) {
  return merge(wait_for, debrief::Event::merge_ignoring_faults);
}

UserEvent UserEvent::create_user_event() { return {{debrief::UserEvent::create().id}}; }

void UserEvent::trigger(Event wait_on, bool ignore_faults) const {
  std::bit_cast<debrief::UserEvent>(id).trigger(native(ignore_faults ? ignorefaults(wait_on) : wait_on));
}

void UserEvent::cancel() const { native(*this).cancel(); }

Barrier Barrier::create_barrier(unsigned expected_arrivals) {
  return {{debrief::Barrier::create("barrier", expected_arrivals).id}};
}

void Barrier::arrive(unsigned count, Event wait_on) const {
  std::bit_cast<debrief::Barrier>(id).arrive(count, native(wait_on));
}

Barrier Barrier::advance_barrier() const { return {{std::bit_cast<debrief::Barrier>(id).next().id}}; }

void Barrier::destroy_barrier() const { std::bit_cast<debrief::Barrier>(id).destroy(); }

void Backtrace::capture_backtrace() {
  constexpr std::size_t deepest = 128;
  pcs_.clear();
  for (const boost::stacktrace::frame& frame : boost::stacktrace::stacktrace(0, deepest)) {
    if (!frame.empty()) pcs_.push_back(reinterpret_cast<std::uintptr_t>(frame.address()));
  }
}

std::ostream& operator<<(std::ostream& out, const Backtrace& backtrace) {
  for (const std::uintptr_t pc : backtrace.get_pcs())
    out << "  " << debrief::detail::symbol_of_return_address(pc) << '\n';
  return out;
}

ExecutionException::ExecutionException(const debrief::ExecutionError& native)
    : ExecutionError(native), error_code(native.error_code()), details(native.details()) {
  backtrace.capture_backtrace();
}

ApplicationException::ApplicationException(int code, const void* detail_data, std::size_t detail_size)
    : ExecutionException(debrief::ApplicationFault(code, span_of(detail_data, detail_size))) {}

PoisonedEventException::PoisonedEventException(Event poisoned)
    : ExecutionException(debrief::PoisonedEventError(native(poisoned))), event(poisoned) {}

}  // namespace Realm
