/// @file
/// The producer's side: gathering one operation's measurements, and answering its requests.
///
///     ProfilingMeasurementCollection collection(sink);
///     collection.import_requests(requests);
///     collection.add_measurement(OperationStatus{});
///     collection.send_responses();
#pragma once

#include <debrief/profiling/detail/measurement_store.h>
#include <debrief/profiling/request.h>
#include <debrief/profiling/shortfalls.h>

#include <array>
#include <functional>

#pragma GCC visibility push(default)

namespace debrief {

/// Where a collection's host receives the outcome of each request: exactly one of the three calls.
class ResponseSink {
 public:
  /// `response` is an encoded response, 8-byte aligned and valid during the call.
  virtual void deliver(const ProfilingRequest& request, ByteSpan response) = 0;
  /// The request gets no response: it names no callback, or there is nothing that it wants to hear.
  virtual void suppress(const ProfilingRequest& /*request*/) {}
  /// The request's response is lost: there was no memory to encode it, or to keep any of its measurements.
  virtual void drop(const ProfilingRequest& /*request*/) {}

 protected:
  ~ResponseSink() = default;
};

using Explainer = std::function<Explanation(ProfilingMeasurementID)>;

/// Gathers the measurements of one operation and settles its requests. Not thread-safe.
class ProfilingMeasurementCollection {
 public:
  /// The sink must outlive the collection.
  explicit ProfilingMeasurementCollection(ResponseSink& sink) : sink_(sink) {}

  /// Starts afresh with `requests`, which must stay alive and unchanged until they are settled. Those that
  /// name no measurement are settled at once.
  void import_requests(const ProfilingRequestSet& requests);
  void import_requests(const ProfilingRequestSet&&) = delete;

  /// Whether the measurement is worth taking.
  template <Measurement T>
  bool wants_measurement() const {
    return wants_measurement(detail::id_of<T>);
  }
  bool wants_measurement(ProfilingMeasurementID id) const {
    return detail::bit_of(id) != 0 ? (wanted_ & detail::bit_of(id)) != 0 : wants_other(id);
  }

  /// Whether any measurement in `mask` is worth taking.
  bool wants_any(detail::MeasurementMask mask) const { return (wanted_ & mask) != 0; }
  /// The requests that were imported, if any.
  const ProfilingRequestSet* requests() const { return requests_; }

  /// Keeps `value` if it is wanted, in place of any earlier one. Unless told not to, it then answers each
  /// request that has all its measurements. Without memory for it, it is absent with that reason.
  template <class T>
  requires Measurement<std::remove_cvref_t<T>>
  void add_measurement(T&& value, bool send_complete_responses = true) {
    using Value = std::remove_cvref_t<T>;
    if (!wants_measurement<Value>()) return;
    const bool is_kept = detail::if_memory_allows([&] {
      if constexpr (ClientMeasurement<Value>) {
        store_.put_client(detail::id_of<Value>, detail::bytes_of(value));
      } else {
        store_.put(std::forward<T>(value));
      }
    });
    if (!is_kept) drop_measurement(detail::id_of<Value>);
    if (send_complete_responses) send_complete();
  }
  /// Adds the result of `make()` without sending, for a value whose making allocates. It is called only if
  /// the measurement is wanted.
  template <class Make>
  void make_measurement(Make&& make) {
    using Value = std::invoke_result_t<Make&>;
    if (wants_measurement<Value>() && !detail::if_memory_allows([&] { add_measurement(make(), false); }))
      drop_measurement(detail::id_of<Value>);
  }
  /// Says that there was no memory to take a measurement.
  void drop_measurement(ProfilingMeasurementID id) {
    if (wants_measurement(id)) store_.mark_dropped(id);
  }

  /// Says why a measurement will not be added, in place of what `send_responses` would be told.
  void add_absence(ProfilingMeasurementID id, Explanation explanation) {
    if (wants_measurement(id)) store_.put_absence(id, explanation);
  }

  /// Says that the operation's work was queued behind other work until then. The time before that does not
  /// count toward `only_if_slower_than`.
  void set_held_back_until(Timestamp time) { held_back_until_ = time; }

  /// Whether the request could be answered now, having all its measurements.
  bool is_complete(const ProfilingRequest& request) const;
  /// Answers each open request that is complete.
  void send_complete();
  /// Settles every request that is still open, in order, with whatever has been measured. `explain` is asked
  /// about each measurement that a response lacks. A second call finds nothing to do.
  void send_responses(const Explainer& explain = {});
  /// Like `send_responses`, but leaves those requests open for which `is_left` is true.
  void send_responses_except(bool (*is_left)(const ProfilingRequest&), const Explainer& explain = {});

  /// Forgets the measurements and opens the requests again, for another run of the operation.
  void clear_measurements();
  /// Forgets the requests too, without settling them.
  void clear();

 private:
  bool wants_other(ProfilingMeasurementID id) const;
  bool is_due_an_answer(const ProfilingRequest& request) const;
  bool has_something_to_say(const ProfilingRequest& request) const;
  void settle(std::size_t position, const ProfilingRequest& request, const Explainer& explain);

  ResponseSink& sink_;
  const ProfilingRequestSet* requests_ = nullptr;
  detail::MeasurementMask wanted_ = 0;
  Timestamp held_back_until_ = INVALID_TIMESTAMP;
  // A bit for each request. Only the words in use are ever cleared, since this is made for each operation.
  std::array<std::uint64_t, limits::requests_per_set / 64> settled_;
  detail::MeasurementStore store_;
};

}  // namespace debrief

#pragma GCC visibility pop
