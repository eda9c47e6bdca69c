/// @file
/// Realm's requests, collections and responses.
///
///     requests.add_request(cpu, REPORT).add_measurement<Realm::ProfilingMeasurements::OperationTimeline>();
///
///     // In the task that is registered as REPORT:
///     Realm::ProfilingResponse response(args, arglen);
///     Realm::ProfilingMeasurements::OperationTimeline timeline;
///     if (response.get_measurement(timeline)) std::cout << timeline.end_time - timeline.start_time;
#pragma once

#include <debrief/profiling/collection.h>
#include <debrief/profiling/response.h>
#include <realm/detail/convert.h>
#include <realm/faults.h>

#include <list>

#pragma GCC visibility push(default)

namespace debrief::detail::realm {
struct RequestAccess;
}

namespace Realm {

/// Names the measurements wanted of an operation, and the task that receives them.
class ProfilingRequest {
 public:
  /// If `response_task_id` is 0, the request is never answered.
  ProfilingRequest(Processor response_proc, Processor::TaskFuncID response_task_id, int priority = 0,
                   bool report_if_empty = false)
      : native_({{response_proc.id}}, {response_task_id}, priority, report_if_empty) {}

  /// Replaces any earlier payload.
  ProfilingRequest& add_user_data(const void* payload, std::size_t payload_size) {
    native_.add_user_data(debrief::detail::realm::span_of(payload, payload_size));
    return *this;
  }
  template <class T>
  ProfilingRequest& add_measurement() {
    return add_measurement(static_cast<ProfilingMeasurementID>(T::ID));
  }
  ProfilingRequest& add_measurement(ProfilingMeasurementID id) {
    native_.add_measurement(id);
    return *this;
  }
  ProfilingRequest& add_measurements(const std::set<ProfilingMeasurementID>& ids) {
    native_.add_measurements(ids);
    return *this;
  }

 private:
  friend struct debrief::detail::realm::RequestAccess;
  debrief::ProfilingRequest native_;  // Holds the task id in place of a callback until the launch.
};

/// The requests for one operation, which copies them at its launch.
class ProfilingRequestSet {
 public:
  ProfilingRequestSet() {}  // NOLINT(modernize-use-equals-default): `= default` would zero it all, slowly.

  /// The returned reference stays valid when more requests are added.
  ProfilingRequest& add_request(Processor response_proc, Processor::TaskFuncID response_task_id,
                                const void* payload = nullptr, std::size_t payload_size = 0, int priority = 0,
                                bool report_if_empty = false);

  std::size_t request_count() const { return empty() ? 0 : 1 + rest_.size(); }
  bool empty() const { return !first_; }
  void clear() { *this = {}; }

 private:
  friend struct debrief::detail::realm::RequestAccess;
  std::optional<ProfilingRequest> first_;
  std::list<ProfilingRequest> rest_;
};

/// Collects measurements that the client produces itself, and spawns the response tasks. Not thread-safe.
class ProfilingMeasurementCollection {
 public:
  ProfilingMeasurementCollection();
  ProfilingMeasurementCollection(const ProfilingMeasurementCollection&) = delete;
  ProfilingMeasurementCollection& operator=(const ProfilingMeasurementCollection&) = delete;
  ~ProfilingMeasurementCollection() = default;

  /// Discards the collection's contents, and takes a copy of `requests`.
  void import_requests(const ProfilingRequestSet& requests);

  template <class T>
  bool wants_measurement() const {
    return native_.wants_measurement<debrief::detail::realm::NativeOf<T>>();
  }
  template <class T>
  void add_measurement(T value, bool send_complete_responses = true) {
    debrief::detail::realm::NativeOf<T> converted{};
    debrief::detail::realm::convert(converted, value);
    native_.add_measurement(std::move(converted), send_complete_responses);
  }

  /// Settles every imported request that has not been answered yet. The argument is ignored.
  void send_responses(const ProfilingRequestSet& /*requests*/) { native_.send_responses(); }
  void clear_measurements() { native_.clear_measurements(); }
  void clear() { native_.clear(); }

 private:
  debrief::ProfilingRequestSet requests_;
  debrief::ProfilingMeasurementCollection native_;
};

/// A view of a response task's arguments, or of a copy of them. Damaged bytes throw `debrief::DecodeError`.
class ProfilingResponse {
 public:
  ProfilingResponse(const void* data, std::size_t size);

  /// Returns the request's payload, or null if that is empty.
  const void* user_data() const { return payload_.empty() ? nullptr : payload_.data(); }
  std::size_t user_data_size() const { return payload_.size(); }

  template <class T>
  bool has_measurement() const {
    return native_.has_measurement<debrief::detail::realm::NativeOf<T>>();
  }
  template <class T>
  bool get_measurement(T& result) const {
    auto value = native_.get<debrief::detail::realm::NativeOf<T>>();
    if (value) debrief::detail::realm::convert(result, *value);
    return value.has_value();
  }
  /// Returns a copy of the measurement, which the caller must delete, or null if it is absent.
  template <class T>
  T* get_measurement() const {
    auto result = std::make_unique<T>();
    return get_measurement(*result) ? result.release() : nullptr;
  }

 private:
  debrief::ProfilingResponse native_;
  debrief::ByteSpan payload_;
};

}  // namespace Realm

#pragma GCC visibility pop
