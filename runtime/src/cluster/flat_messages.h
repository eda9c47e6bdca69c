// The two messages that each operation on another node needs: its launch, and its report. Building and
// checking them with Cap'n Proto would cost more than running an empty task, so each is a struct as it lies
// in memory, and then runs of bytes. All the nodes of a job have the same release and byte order.
#pragma once

#include <debrief/profiling/clock.h>

#include "cluster/wire.h"

namespace debrief::detail {

/// Every flat message can cause work.
struct FlatHeader {
  /// A Cap'n Proto message begins with its count of further segments, which is never this high.
  enum Kind : std::uint32_t { LAUNCH = 0xffff'0000, REPORT };

  Kind kind;
  std::uint32_t set_number;  ///< Identifies the operation's requests on the launching node.
  /// No earlier than anything that led to the message. The receiver's clock is never behind this afterwards.
  Timestamp time;
};

/// Sends an operation to the node that runs it, once its precondition has triggered. Runs of the sizes that
/// are given here follow in that order, and then a task's arguments.
struct FlatLaunch {
  FlatHeader header;
  EventId finish;         ///< The operation's finish event on the launching node.
  ProcessorId processor;  ///< Unused if the details hold a transfer.
  EventId creator;
  EventId precondition;
  EventId enabler;
  Timestamp create_time;
  Timestamp ready_time;
  std::int32_t priority;
  std::uint32_t request_slot = 0;  ///< See `SentRequestCache`.

  /// A `LaunchDetails` message, if there is anything to put in one.
  std::uint32_t details_bytes = 0;
  /// For a task, the name under which it is registered.
  std::uint32_t name_bytes = 0;
  /// For each request, the size of its payload in 32 bits, and the payload.
  std::uint32_t payloads_bytes = 0;
  /// A `RequestSet` message with no payloads, unless the slot holds the set.
  std::uint32_t requests_bytes = 0;
};

/// Tells the node that sent a set of requests of an answer, of the operation's end, or of both. The poison's
/// origin follows, and then the response if there is one.
struct FlatReport {
  enum Outcome : std::uint8_t { NONE, RESPONSE, SUPPRESSED, DROPPED };

  FlatHeader header;
  std::uint16_t position;  ///< Which request of the set has the outcome.
  Outcome outcome;
  std::uint8_t operation;  ///< The `EventState` of the finish event, which is pending until the last report.
  std::uint32_t origin_bytes;  ///< A sentence on where the poison began, if that is known.
};

static_assert(std::has_unique_object_representations_v<FlatLaunch> &&
                  std::has_unique_object_representations_v<FlatReport>,
              "they are sent as their bytes");
static_assert(sizeof(FlatLaunch) % 8 == 0 && sizeof(FlatReport) % 8 == 0, "an aligned message follows each");

/// Takes values from the front of foreign bytes. Throws `DecodeError` if there are too few.
class FlatReader {
 public:
  explicit FlatReader(ByteSpan bytes) : rest_(bytes) {}

  ByteSpan take(std::size_t bytes) {
    if (bytes > rest_.size()) throw DecodeError("a message is cut short");
    return std::exchange(rest_, rest_.subspan(bytes)).first(bytes);
  }
  template <class T>
  T take() {
    return value_of<T>(take(sizeof(T)), "a field");
  }
  ByteSpan rest() const { return rest_; }

 private:
  ByteSpan rest_;
};

inline bool is_flat(ByteSpan frame) { return FlatReader(frame).take<std::uint32_t>() >= FlatHeader::LAUNCH; }

inline TraceTag trace_tag_of(const FlatHeader& header) {
  return header.kind == FlatHeader::LAUNCH ? LAUNCH_TAG : REPORT_TAG;
}

/// A flat message being written. A small one needs no allocation.
template <class Fixed>
class FlatWriter {
 public:
  /// Adds a run, and returns its size.
  std::uint32_t add(ByteSpan run) {
    if (size_ + run.size() > small_.size()) {
      if (large_.empty()) large_.assign(small_.data(), small_.data() + size_);
      large_.insert(large_.end(), run.begin(), run.end());
    } else {
      std::copy_n(run.data(), run.size(), small_.data() + size_);
    }
    size_ += run.size();
    return static_cast<std::uint32_t>(run.size());
  }

  /// Queues the message, which may then wait until the next flush to its node. It never blocks.
  void queue(Links& links, NodeId to, const Fixed& fixed, ByteSpan tail) {
    std::byte* const head = large_.empty() ? small_.data() : large_.data();
    std::memcpy(head, &fixed, sizeof fixed);
    ++links.peer(to).sent;
    trace_host_send(trace_tag_of(fixed.header), to, size_ + tail.size());
    links.transport().queue(to, {head, size_}, tail);
  }

 private:
  std::size_t size_ = sizeof(Fixed);
  std::array<std::byte, 512> small_;  // Holds the message until it outgrows this, and `large_` from then on.
  std::vector<std::byte> large_;
};

}  // namespace debrief::detail
