#include "cluster/wire.h"

#include <debrief/profiling/host/threads.h>

#include "base/profiler.h"

namespace debrief::detail {

namespace {

/// Whether the message only synchronizes clocks or detects termination. Those are sent whatever the program
/// does, so they are not traced.
bool is_housekeeping(messages::Message::Reader message) {
  if (message.isCall()) return message.getCall().isTime();
  if (message.isReply()) return message.getReply().isTime();
  return message.isStage() || message.isSurvey();
}

}  // namespace

void trace_message(decltype(trace_host_send)& trace, messages::Message::Reader message, NodeId peer,
                   std::size_t bytes) {
  if (!is_housekeeping(message)) trace(FIRST_MESSAGE_TAG + static_cast<int>(message.which()), peer, bytes);
}

ByteSpan Packed::bytes() {
  const auto segments = builder_.getSegmentsForOutput();
  if (segments.size() > 1) {
    joined_ = capnp::messageToFlatArray(segments);
    return from_wire(joined_.asBytes());
  }
  // Write Cap'n Proto's segment table: the count of further segments, which is zero, and the size of the
  // first.
  scratch_[0] = std::uint64_t{segments[0].size()} << 32U;
  return std::as_bytes(std::span(scratch_).first(segments[0].size() + 1));
}

Outgoing::Outgoing(NodeId to, Effect effect) : to_(to), root_(packed_.init_root<messages::Message>()) {
  root_.setIsWork(effect == Effect::WORK);
}

void Outgoing::queue(Links& links, ByteSpan tail) {
  root_.setTime(Clock::now());
  if (root_.getIsWork()) ++links.peer(to_).sent;
  const ByteSpan head = packed_.bytes();
  trace_message(trace_host_send, root_, to_, head.size() + tail.size());
  links.transport().queue(to_, head, tail);
}

void write(messages::Rect::Builder out, const Rect& rect) {
  out.setLoX(rect.lo.x);
  out.setLoY(rect.lo.y);
  out.setLoZ(rect.lo.z);
  out.setHiX(rect.hi.x);
  out.setHiY(rect.hi.y);
  out.setHiZ(rect.hi.z);
}

Rect read(messages::Rect::Reader in) {
  return {{in.getLoX(), in.getLoY(), in.getLoZ()}, {in.getHiX(), in.getHiY(), in.getHiZ()}};
}

void write(messages::Layout::Builder out, const InstanceLayout& layout) {
  write(out.initBounds(), layout.bounds);
  out.setIsArrayOfStructs(layout.arrangement == Arrangement::ARRAY_OF_STRUCTS);
  auto fields = out.initFields(layout.fields.size());
  for (unsigned i = 0; i < fields.size(); ++i) {
    fields[i].setId(layout.fields[i].id);
    fields[i].setSize(layout.fields[i].size);
    fields[i].setType(static_cast<std::uint8_t>(layout.fields[i].type));
  }
}

InstanceLayout read(messages::Layout::Reader in) {
  InstanceLayout layout{.bounds = read(in.getBounds())};
  if (in.getIsArrayOfStructs()) layout.arrangement = Arrangement::ARRAY_OF_STRUCTS;
  for (const auto field : in.getFields())
    layout.fields.push_back({field.getId(), field.getSize(), NumberType{field.getType()}});
  return layout;
}

void write(messages::FieldRef::Builder out, const FieldRef& field) {
  out.setInstance(field.instance.id);
  out.setField(field.field);
  out.setBytes(field.bytes.value_or(0));
}

FieldRef read(messages::FieldRef::Reader in) {
  FieldRef field{InstanceId{in.getInstance()}, in.getField()};
  if (in.getBytes() != 0) field.bytes = in.getBytes();
  return field;
}

std::vector<std::byte> pack_requests(const ProfilingRequestSet& requests) {
  return requests.empty() ? std::vector<std::byte>() : requests.serialize();
}

ProfilingRequestSet unpack_requests(capnp::Data::Reader in) {
  return in.size() == 0 ? ProfilingRequestSet() : ProfilingRequestSet::deserialize(from_wire(in));
}

}  // namespace debrief::detail
