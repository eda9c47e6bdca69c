// How each measurement maps onto the schema, and onto text. There is one specialization of `Codec` for each.
#pragma once

#include <debrief/profiling/measurements.h>

#include "codec/message.h"
#include "codec/message_writer.h"
#include "debrief.capnp.h"
#include "measurements/phrases.h"

namespace debrief::detail {

namespace pm = ProfilingMeasurements;

/// Beside what its base asks for, each has the text form, which is for people and may change:
///     static std::ostream& print(std::ostream&, const T&);
template <class T>
struct Codec;

/// The base of a codec whose measurement is part of the root struct. It has
///     static void write(StructWriter root, const T&);
///     static bool present(wire::Response::Reader);
///     static T read(wire::Response::Reader, MessageView&);
struct InRoot {};

/// The base of a codec whose measurement is the member `Which` of an `Entry`. It has
///     static void write(StructWriter entry, const T&);  // The entry has its id and its tag.
///     static T read(wire::Entry::Reader, MessageView&);
template <wire::Entry::Which Which>
struct InEntry {
  static constexpr wire::Entry::Which which = Which;
};

template <class T>
concept StoredInRoot = std::is_base_of_v<InRoot, Codec<T>>;

/// For `Status` and `InstanceStatus`, whose fields are in the same places.
template <class Status>
void write_status(StructWriter out, const Status& status) {
  out.set<0, 16>(status.result);
  out.set<32, 64>(status.error_code);
  if (!status.error_details.empty()) out.set_data<0>(status.error_details.bytes());
}

/// For the schema's three statuses, whose fields have the same names.
template <class Status, class Reader>
Status read_status(Reader in) {
  Status status;
  status.result = static_cast<typename Status::Result>(in.getResult());
  status.error_code = in.getErrorCode();
  if (in.hasErrorDetails()) status.error_details = ByteArray(from_wire(in.getErrorDetails()));
  return status;
}

template <class Id, class List>
std::vector<Id> read_ids(List in, MessageView& view) {
  return view.to_vector(in, [](std::uint64_t id) { return std::bit_cast<Id>(id); });
}

}  // namespace debrief::detail
