#include "encode.h"

#include <debrief/profiling/host/job_clock.h>
#include <debrief/profiling/host/responses.h>

#include <bit>
#include <limits>

#include "internal_names.h"
#include "measurements/codecs.h"

namespace debrief::detail {
namespace {

constexpr MeasurementMask stored_in_root = [] {
  MeasurementMask mask = 0;
  for_each_measurement([&]<class T>(std::type_identity<T>) { mask |= StoredInRoot<T> ? bit_of(T::ID) : 0; });
  return mask;
}();

Explanation explain_absence(ProfilingMeasurementID id, const ResponseContents& contents) {
  if (id <= PMID_REALM_LAST && measurement_name(id).empty()) {
    return {AbsenceReason::UNSUPPORTED, "this release of Debrief has no measurement with that id"};
  }
  if (const Explanation* given = contents.store.find_absence(id)) return *given;
  return contents.explain ? contents.explain(id) : Explanation();
}

using Entries = StructWriter::Elements<wire::Entry>;

StructWriter next_entry(Entries& entries, ProfilingMeasurementID id, wire::Entry::Which which) {
  const StructWriter entry = entries.next();
  entry.set<0, 32>(id);
  entry.set<32, 48>(which);
  return entry;
}

[[gnu::noinline]] void write_absence(Entries& entries, ProfilingMeasurementID id,
                                     const ResponseContents& contents) {
  const Explanation explanation = explain_absence(id, contents);
  const StructWriter out = next_entry(entries, id, wire::Entry::ABSENT).init<0, wire::Absence>();
  out.set<0, 16>(explanation.reason);
  out.set_text<0>(explanation.text);
}

template <class T>
[[gnu::noinline, gnu::flatten]] void write_entry(Entries& entries, const ResponseContents& contents) {
  const StructWriter entry = next_entry(entries, T::ID, Codec<T>::which);
  if constexpr (std::same_as<T, pm::OperationCounters>) {
    Codec<T>::write(entry, *contents.store.find<T>(), contents.request.counter_events());
  } else {
    Codec<T>::write(entry, *contents.store.find<T>());
  }
}

/// The `write_entry` of each measurement that is not in the root, by the position of its bit.
constexpr auto entry_writers = [] {
  std::array<void (*)(Entries&, const ResponseContents&), std::numeric_limits<MeasurementMask>::digits>
      writers{};
  for_each_measurement([&]<class T>(std::type_identity<T>) {
    if constexpr (!StoredInRoot<T>)
      writers.at(static_cast<std::size_t>(std::countr_zero(bit_of(T::ID)))) = write_entry<T>;
  });
  return writers;
}();

void write_entries(StructWriter root, const ResponseContents& contents, MeasurementMask listed) {
  std::size_t count = contents.other_ids.size();
  for (MeasurementMask rest = listed; rest != 0; rest &= rest - 1) ++count;  // `popcount` would be a call.
  Entries entries = root.init_list<1, wire::Entry>(count);
  const MeasurementMask present = listed & contents.store.present();
  for (MeasurementMask rest = present; rest != 0; rest &= rest - 1)
    entry_writers[static_cast<std::size_t>(std::countr_zero(rest))](entries, contents);
  for (MeasurementMask rest = listed & ~present; rest != 0; rest &= rest - 1)
    write_absence(entries, id_of_bit(std::countr_zero(rest)), contents);
  for (const ProfilingMeasurementID id : contents.other_ids) {
    if (const ByteArray* value = contents.store.find_client(id)) {
      next_entry(entries, id, wire::Entry::CLIENT).set_data<0>(value->bytes());
    } else {
      write_absence(entries, id, contents);
    }
  }
}

void write_response(MessageWriter& message, const ResponseContents& contents) {
  const JobClock::Standing standing = JobClock::standing().value_or(JobClock::Standing());
  const StructWriter root = message.init_root<wire::Response>();
  root.set<0, 32>(wire::RESPONSE_MARKER);
  root.set<480, 496>(standing.node);
  root.set<496, 497>(contents.request.is_for_recorder());
  root.set<640, 704>(standing.error.count());
  const MeasurementMask in_root = contents.requested & contents.store.present() & stored_in_root;
  for_each_measurement([&]<class T>(std::type_identity<T>) {
    if constexpr (StoredInRoot<T>) {
      if ((in_root & bit_of(T::ID)) != 0) Codec<T>::write(root, *contents.store.find<T>());
    }
  });
  if (const ByteSpan payload = contents.request.user_data(); !payload.empty()) root.set_data<0>(payload);
  const MeasurementMask listed = contents.requested & ~in_root;
  if (listed != 0 || !contents.other_ids.empty()) write_entries(root, contents, listed);
}

}  // namespace

// Flattened, so that the compiler can gather the fields of a word into one store.
[[gnu::flatten]] bool encode_response(const ResponseContents& contents, ResponseSink& sink) {
  MessageWriter message;
  if (!if_memory_allows([&] { write_response(message, contents); })) return false;
  sink.deliver(contents.request, message.finish());
  return true;
}

}  // namespace debrief::detail

namespace debrief::hosting {

std::vector<std::byte> with_backtrace(const ProfilingResponse& response,
                                      const pm::OperationBacktrace& backtrace) {
  capnp::MallocMessageBuilder amended;
  amended.setRoot(MessageView(response.bytes(), "response").root<wire::Response>());
  for (auto entry : amended.getRoot<wire::Response>().getEntries()) {
    if (!entry.isBacktrace()) continue;
    auto frames = entry.initBacktrace(wire_size(backtrace.pcs));
    for (unsigned i = 0; i < frames.size(); ++i) {
      frames[i].setPc(backtrace.pcs[i]);
      if (i < backtrace.symbols.size()) frames[i].setSymbol(to_wire(backtrace.symbols[i]));
    }
  }
  return flatten(amended);
}

}  // namespace debrief::hosting
