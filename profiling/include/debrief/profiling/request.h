/// @file
/// Requests: what to measure about an operation, and who gets the answer.
///
///     ProfilingRequestSet requests;
///     requests.add_request(processor, callback)
///         .add_measurement<OperationTimeline, OperationStatus>()
///         .add_user_data(tile_number);
#pragma once

#include <debrief/profiling/measurements.h>

#include <forward_list>
#include <memory>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

class ProfilingMeasurementCollection;

namespace detail {
/// The process numbers its distinct lists of events from 1, so that a request stays cheap to copy and to
/// read.
std::span<const std::string> event_list(std::uint32_t number);
}  // namespace detail

/// One question about an operation: which measurements, and who gets the answer. A plain value; each setter
/// returns the request, for chaining.
class ProfilingRequest {
 public:
  /// A request that names no callback, and so is never answered.
  constexpr ProfilingRequest() = default;
  /// `callback` is to run on `processor`. Among its other work, a higher `priority` runs first.
  ProfilingRequest(ProcessorId processor, CallbackId callback, int priority = 0, bool report_if_empty = false)
      : processor_(processor), callback_(callback), priority_(priority), report_if_empty_(report_if_empty) {}

  ProfilingRequest(const ProfilingRequest& other)
      : mask_(other.mask_),
        other_ids_(other.other_ids_ ? copy_ids(*other.other_ids_) : nullptr),
        processor_(other.processor_),
        callback_(other.callback_),
        priority_(other.priority_),
        slower_than_(other.slower_than_),
        payload_(other.payload_),
        report_if_empty_(other.report_if_empty_),
        is_for_recorder_(other.is_for_recorder_),
        event_list_(other.event_list_) {}
  ProfilingRequest(ProfilingRequest&&) noexcept = default;
  ProfilingRequest& operator=(const ProfilingRequest& other) { return *this = ProfilingRequest(other); }
  ProfilingRequest& operator=(ProfilingRequest&&) noexcept = default;
  ~ProfilingRequest() = default;

  /// Naming a measurement twice is harmless. A negative id throws `UsageError`.
  template <Measurement... Ts>
  ProfilingRequest& add_measurement() {
    (add_measurement(detail::id_of<Ts>), ...);
    return *this;
  }
  ProfilingRequest& add_measurement(ProfilingMeasurementID id) {
    mask_ |= detail::bit_of(id);
    if (detail::bit_of(id) == 0) add_other_id(id);
    return *this;
  }
  template <std::ranges::input_range Ids>
  ProfilingRequest& add_measurements(const Ids& ids) {
    for (const ProfilingMeasurementID id : ids) add_measurement(id);
    return *this;
  }

  /// Asks for `OperationCounters` with these PAPI events, preset or native. Commas, semicolons, spaces or
  /// quotes separate the names, and a repeat is harmless. Whether a name is known shows only in the response.
  /// Events past `limits::counter_events` or `limits::event_lists` are dropped, and a long name is clipped.
  ProfilingRequest& add_counters(std::string_view events);

  /// Sets the payload, which is copied now and comes back in the response. Throws `LimitError` past
  /// `limits::data_bytes`.
  ProfilingRequest& add_user_data(ByteSpan bytes) {
    detail::check_data_size("a request's payload", bytes.size());
    payload_ = ByteArray(bytes);
    return *this;
  }
  ProfilingRequest& add_user_data(std::string_view text) { return add_user_data(detail::bytes_of(text)); }
  template <PlainData T>
  ProfilingRequest& add_user_data(const T& value) {
    detail::check_data_size("a request's payload", sizeof(T));
    payload_ = ByteArray(detail::bytes_of(value));  // Here the compiler knows the size.
    return *this;
  }

  ProfilingRequest& set_target(ProcessorId processor, CallbackId callback) {
    processor_ = processor;
    callback_ = callback;
    return *this;
  }
  ProfilingRequest& set_priority(int priority) {
    priority_ = priority;
    return *this;
  }
  /// Whether to answer even if none of the measurements is present.
  ProfilingRequest& set_report_if_empty(bool report = true) {
    report_if_empty_ = report;
    return *this;
  }
  /// Answers only if the operation takes longer than `threshold` from start to completion, and never early.
  /// A negative threshold throws `UsageError`.
  ProfilingRequest& only_if_slower_than(TimeLimit threshold);
  /// Marks a request whose responses are stored in bulk. They list an absence only if taking that measurement
  /// failed. As nobody reads them at once, the runtime still writes an operation's failure to stderr.
  ProfilingRequest& set_for_recorder(bool is_for_recorder = true) {
    is_for_recorder_ = is_for_recorder;
    return *this;
  }

  ProcessorId processor() const { return processor_; }
  CallbackId callback() const { return callback_; }
  int priority() const { return priority_; }
  bool report_if_empty() const { return report_if_empty_; }
  bool is_for_recorder() const { return is_for_recorder_; }
  std::optional<Duration> slower_than() const {
    if (!has_threshold()) return std::nullopt;
    return slower_than_;
  }
  ByteSpan user_data() const { return payload_.bytes(); }

  template <Measurement T>
  bool wants_measurement() const {
    return wants_measurement(detail::id_of<T>);
  }
  bool wants_measurement(ProfilingMeasurementID id) const {
    return detail::bit_of(id) != 0 ? (mask_ & detail::bit_of(id)) != 0 : has_other_id(id);
  }
  bool wants_nothing() const { return mask_ == 0 && !other_ids_; }
  /// The ids named, ascending.
  std::vector<ProfilingMeasurementID> measurements() const;
  /// The names given to `add_counters`. The list lasts as long as the process.
  std::span<const std::string> counter_events() const {
    return event_list_ != 0 ? detail::event_list(event_list_) : std::span<const std::string>();
  }

  /// A Cap'n Proto `Request` message.
  std::vector<std::byte> serialize() const;
  /// Throws `DecodeError` if `bytes` are not such a message.
  static ProfilingRequest deserialize(ByteSpan bytes);

  bool operator==(const ProfilingRequest& other) const;

 private:
  friend class ProfilingMeasurementCollection;
  using Ids = std::vector<ProfilingMeasurementID>;
  static constexpr Duration no_threshold{-1};

  static std::unique_ptr<Ids> copy_ids(const Ids& ids);
  void add_other_id(ProfilingMeasurementID id);
  bool has_threshold() const { return slower_than_ != no_threshold; }
  bool has_other_id(ProfilingMeasurementID id) const;
  std::span<const ProfilingMeasurementID> other_ids() const {
    return other_ids_ ? *other_ids_ : std::span<const ProfilingMeasurementID>();
  }

  detail::MeasurementMask mask_ = 0;
  std::unique_ptr<Ids> other_ids_;  // Those without a bit, ascending; null if there are none.
  ProcessorId processor_;
  CallbackId callback_;
  int priority_ = 0;
  Duration slower_than_ = no_threshold;
  [[no_unique_address]] ByteArray payload_;  // The members after it go in its padding.
  bool report_if_empty_ = false;
  bool is_for_recorder_ = false;
  std::uint32_t event_list_ = 0;
};

/// The requests for one operation, which takes a copy at its launch. Holding one request allocates nothing.
class ProfilingRequestSet {
 public:
  class Iterator;

  /// The result stays valid until the set is cleared, moved or destroyed. Throws `LimitError` past
  /// `limits::requests_per_set`.
  ProfilingRequest& add_request(ProcessorId processor, CallbackId callback) {
    return append(processor, callback);
  }
  ProfilingRequest& add_request(const ProfilingRequest& request) { return append(request); }

  std::size_t request_count() const;
  bool empty() const { return !first_; }
  void clear() { *this = {}; }
  /// The requests in the order they were added.
  Iterator begin() const;
  Iterator end() const;

  /// A Cap'n Proto `RequestSet` message.
  std::vector<std::byte> serialize() const;
  /// Throws `DecodeError` if `bytes` are not such a message.
  static ProfilingRequestSet deserialize(ByteSpan bytes);

  bool operator==(const ProfilingRequestSet&) const = default;

 private:
  template <class... Arguments>
  ProfilingRequest& append(const Arguments&... arguments) {
    return first_ ? append_to_rest(ProfilingRequest(arguments...)) : first_.emplace(arguments...);
  }
  ProfilingRequest& append_to_rest(ProfilingRequest&& request);

  std::forward_list<ProfilingRequest> rest_;
  std::optional<ProfilingRequest> first_;
};

class ProfilingRequestSet::Iterator {
 public:
  using iterator_category = std::forward_iterator_tag;
  using value_type = ProfilingRequest;
  using difference_type = std::ptrdiff_t;
  using pointer = const ProfilingRequest*;
  using reference = const ProfilingRequest&;

  Iterator() = default;
  reference operator*() const { return first_ != nullptr ? *first_ : *rest_; }
  pointer operator->() const { return &**this; }
  Iterator& operator++() {
    if (std::exchange(first_, nullptr) == nullptr) ++rest_;
    return *this;
  }
  Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
  bool operator==(const Iterator&) const = default;

 private:
  friend class ProfilingRequestSet;
  using Rest = std::forward_list<ProfilingRequest>::const_iterator;
  Iterator(pointer first, Rest rest) : first_(first), rest_(rest) {}

  pointer first_ = nullptr;
  Rest rest_;
};

inline ProfilingRequestSet::Iterator ProfilingRequestSet::begin() const {
  return {first_ ? &*first_ : nullptr, rest_.begin()};
}
inline ProfilingRequestSet::Iterator ProfilingRequestSet::end() const { return {nullptr, rest_.end()}; }

}  // namespace debrief

#pragma GCC visibility pop
