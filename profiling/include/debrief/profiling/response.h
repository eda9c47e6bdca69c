/// @file
/// Reading the answer to a request.
///
///     if (auto timeline = response.get<OperationTimeline>()) learn(response.user_data<int>(), *timeline);
///     else std::cerr << response.why_absent<OperationTimeline>();
///     OwnedProfilingResponse kept(response);  // For use after the callback has returned.
#pragma once

#include <debrief/profiling/measurements.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

/// Why a response lacks a measurement. Prints as "reason: explanation".
struct Absence {
  AbsenceReason reason = AbsenceReason::NOT_REQUESTED;
  std::string explanation{};

  bool operator==(const Absence&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Absence& absence);

namespace detail {
/// Marks bytes that this process has just encoded, and that are 8-byte aligned.
struct Trusted {};
}  // namespace detail

/// A view of one encoded response, valid as long as its bytes: in a callback, until that returns. Any number
/// of threads may read it at once. Damage throws `DecodeError`, from the constructor or from an accessor.
class ProfilingResponse {
 public:
  /// `bytes` hold exactly one Cap'n Proto `Response` message, at any alignment.
  explicit ProfilingResponse(ByteSpan bytes);
  ProfilingResponse(const void* data, std::size_t size)
      : ProfilingResponse(ByteSpan(static_cast<const std::byte*>(data), size)) {}
  ProfilingResponse(ByteSpan bytes, detail::Trusted /*unused*/) { view(bytes); }

  /// The measurement, if present. Throws `UsageError` if a client's own was recorded with another size.
  template <Measurement T>
  std::optional<T> get() const {
    if constexpr (ClientMeasurement<T>) {
      const std::optional<ByteSpan> bytes = client_measurement(detail::id_of<T>);
      if (!bytes) return std::nullopt;
      return detail::value_of<T>(*bytes, "the recorded measurement");
    } else {
      return built_in<T>();
    }
  }

  /// The measurement. Throws `UsageError`, with the reason, if it is absent.
  template <Measurement T>
  T at() const {
    std::optional<T> value = get<T>();
    if (!value) throw_absent(detail::id_of<T>);
    return *std::move(value);
  }

  template <Measurement T>
  bool has_measurement() const {
    return has_measurement(detail::id_of<T>);
  }
  bool has_measurement(ProfilingMeasurementID id) const;
  /// The ids present, ascending, without those of later releases.
  std::vector<ProfilingMeasurementID> measurements() const;
  /// The bytes of a client's measurement, for readers that do not have its type.
  std::optional<ByteSpan> client_measurement(ProfilingMeasurementID id) const;

  /// Throws `UsageError` if the measurement is present.
  template <Measurement T>
  Absence why_absent() const {
    return why_absent(detail::id_of<T>);
  }
  Absence why_absent(ProfilingMeasurementID id) const;
  /// Each measurement that was asked for and is missing.
  std::vector<std::pair<ProfilingMeasurementID, Absence>> absences() const;

  /// How long the operation itself ran: from its start to its end, less its waits and the operations nested
  /// inside it. Absent unless the response has both `OperationTimeline` and `OperationEventWaits`, and the
  /// operation ran to its end.
  std::optional<Duration> running_time() const;

  /// The request's payload, 8-byte aligned.
  ByteSpan user_data() const;
  std::string_view user_text() const { return detail::text_of(user_data()); }
  /// The payload as a `T`. Throws `UsageError` if the sizes differ.
  template <PlainData T>
  T user_data() const {
    return detail::value_of<T>(user_data(), "the payload");
  }

  /// The node that made the response.
  NodeId node() const;
  /// The most by which that node's clock was then off the job's. Zero in a job of one node.
  Duration clock_error() const;

  /// The whole message, for storing or sending.
  ByteSpan bytes() const { return bytes_; }

 protected:
  /// Makes the view independent of the bytes that it was made from.
  void keep_bytes();

 private:
  template <class T>
  std::optional<T> built_in() const;
  template <class Function>
  auto read(Function&& function) const;
  void view(ByteSpan bytes);
  [[noreturn]] void throw_absent(ProfilingMeasurementID id) const;

  ByteSpan bytes_;  // Aligned, in one segment, and with every pointer in bounds.
  std::shared_ptr<const void> kept_;
  // Cap'n Proto's readers, which cost more to make than to use.
  alignas(void*) std::array<std::byte, 96> readers_;
};

/// A response that owns its bytes, for keeping beyond the callback. Copies share them.
class OwnedProfilingResponse : public ProfilingResponse {
 public:
  explicit OwnedProfilingResponse(const ProfilingResponse& response) : ProfilingResponse(response) {
    keep_bytes();
  }
};

/// Prints one line for each measurement that was asked for, present or not.
std::ostream& operator<<(std::ostream& out, const ProfilingResponse& response);

}  // namespace debrief

#pragma GCC visibility pop
