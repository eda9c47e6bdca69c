// Messages between nodes: sending one, and the values in them.
#pragma once

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <debrief/profiling/host/threads.h>
#include <debrief/runtime/transfer.h>

#include "base/profiler.h"
#include "cluster/cluster.h"
#include "messages.capnp.h"

namespace debrief::detail {

/// A message that has arrived. It is valid while it is being handled.
struct Incoming {
  NodeId from;
  messages::Message::Reader message;
  ByteSpan tail;
};

/// Reads a message from the start of 8-byte aligned bytes, which it does not copy. If they are damaged, the
/// constructor or a later read throws.
class Unpacked {
 public:
  explicit Unpacked(ByteSpan bytes)
      : bytes_(bytes),
        reader_({reinterpret_cast<const capnp::word*>(bytes.data()), bytes.size() / sizeof(capnp::word)},
                {.traversalLimitInWords = bytes.size()}) {}

  template <class Root>
  typename Root::Reader root() {
    return reader_.getRoot<Root>();
  }
  /// The bytes that follow the message.
  ByteSpan tail() const {
    return {reinterpret_cast<const std::byte*>(reader_.getEnd()), bytes_.data() + bytes_.size()};
  }

 private:
  ByteSpan bytes_;
  capnp::FlatArrayMessageReader reader_;
};

/// The tags under which messages are traced. They avoid those that programs commonly use.
enum TraceTag : int { LAUNCH_TAG = 65000, REPORT_TAG, BLOCK_TAG, FIRST_MESSAGE_TAG };

/// Counts a message in the regions of the group "message", through `trace_host_send` or `trace_host_receive`.
void trace_message(decltype(trace_host_send)& trace, messages::Message::Reader message, NodeId peer,
                   std::size_t bytes);

/// Builds a message. A small one needs no allocation.
class Packed {
 public:
  Packed()
      : builder_(kj::arrayPtr(reinterpret_cast<capnp::word*>(scratch_.data() + 1), scratch_.size() - 1)) {}

  template <class Root>
  typename Root::Builder init_root() {
    return builder_.initRoot<Root>();
  }
  /// The finished message, for `Unpacked` to read. It lasts as long as this object.
  ByteSpan bytes();

 private:
  std::array<std::uint64_t, 64> scratch_{};  // The segment table, and then the first segment.
  capnp::MallocMessageBuilder builder_;
  kj::Array<capnp::word> joined_;  // Only for a message of several segments.
};

/// A message being written to another node.
class Outgoing {
 public:
  Outgoing(NodeId to, Effect effect);

  messages::Message::Builder operator*() { return root_; }
  messages::Message::Builder* operator->() { return &root_; }
  /// Queues the message, which may then wait until the next flush to its node. It never blocks.
  void queue(Links& links, ByteSpan tail = {});
  /// Queues the message and flushes. It never blocks.
  void send(Links& links, ByteSpan tail = {}) {
    queue(links, tail);
    links.transport().flush(to_);
  }

 private:
  const NodeId to_;
  Packed packed_;
  messages::Message::Builder root_;
};

inline ByteSpan from_wire(capnp::Data::Reader data) {
  return std::as_bytes(std::span(data.begin(), data.size()));
}
inline std::string_view text_from_wire(capnp::Data::Reader data) { return text_of(from_wire(data)); }
inline capnp::Data::Reader to_wire(ByteSpan bytes) {
  return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}
inline capnp::Data::Reader to_wire(std::string_view text) { return to_wire(bytes_of(text)); }

template <class Handle>
void write_ids(capnp::List<std::uint64_t>::Builder out, const std::vector<Handle>& handles) {
  for (unsigned i = 0; i < out.size(); ++i) out.set(i, handles[i].id);
}

template <class Handle>
std::vector<Handle> read_ids(capnp::List<std::uint64_t>::Reader in) {
  std::vector<Handle> handles(in.size());
  for (unsigned i = 0; i < in.size(); ++i) handles[i].id = in[i];
  return handles;
}

inline void write_cancel(messages::Call::Builder call, EventId event, ByteSpan reason) {
  call.initCancel().setEvent(event.id);
  call.getCancel().setReason(to_wire(reason));
}

void write(messages::Rect::Builder out, const Rect& rect);
void write(messages::Layout::Builder out, const InstanceLayout& layout);
void write(messages::FieldRef::Builder out, const FieldRef& field);
Rect read(messages::Rect::Reader in);
InstanceLayout read(messages::Layout::Reader in);
FieldRef read(messages::FieldRef::Reader in);

/// An empty set is encoded as no bytes.
std::vector<std::byte> pack_requests(const ProfilingRequestSet& requests);
ProfilingRequestSet unpack_requests(capnp::Data::Reader in);

}  // namespace debrief::detail
