#include "encode.h"

#include <debrief/profiling/detail/amend.h>
#include <debrief/profiling/detail/job_clock.h>

#include <bit>

#include "codecs.h"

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

void write_absence(wire::Entry::Builder entry, Explanation explanation) {
  auto out = entry.initAbsent();
  out.setReason(static_cast<wire::Absence::Reason>(explanation.reason));
  std::ranges::copy(explanation.text, out.initExplanation(wire_size(explanation.text)).begin());
}

[[gnu::noinline, gnu::flatten]] void write_entries(wire::Response::Builder root,
                                                   const ResponseContents& contents, MeasurementMask listed) {
  auto entries =
      root.initEntries(static_cast<unsigned>(std::popcount(listed)) + wire_size(contents.other_ids));
  unsigned used = 0;
  const auto next_entry = [&](ProfilingMeasurementID id) {
    auto entry = entries[used++];
    entry.setId(id);
    return entry;
  };
  const MeasurementMask present = listed & contents.store.present();
  for_each_measurement([&]<class T>(std::type_identity<T>) {
    if ((present & bit_of(T::ID)) == 0) return;
    if constexpr (std::same_as<T, pm::OperationCounters>) {
      Codec<T>::write(next_entry(T::ID), *contents.store.find<T>(), contents.request.counter_events());
    } else if constexpr (!StoredInRoot<T>) {
      Codec<T>::write(next_entry(T::ID), *contents.store.find<T>());
    }
  });
  for (MeasurementMask absent = listed & ~present; absent != 0; absent &= absent - 1) {
    const ProfilingMeasurementID id = id_of_bit(std::countr_zero(absent));
    write_absence(next_entry(id), explain_absence(id, contents));
  }
  for (const ProfilingMeasurementID id : contents.other_ids) {
    if (const ByteArray* value = contents.store.find_client(id)) {
      next_entry(id).setClient(to_wire(value->bytes()));
    } else {
      write_absence(next_entry(id), explain_absence(id, contents));
    }
  }
}

void write_response(wire::Response::Builder root, const ResponseContents& contents) {
  root.setMarker(wire::RESPONSE_MARKER);
  if (contents.request.is_for_recorder()) root.setForRecorder(true);
  if (const std::optional<JobClock::Standing> standing = JobClock::standing()) {
    root.setNode(standing->node);
    root.setClockError(standing->error.count());
  }
  const MeasurementMask in_root = contents.requested & contents.store.present() & stored_in_root;
  for_each_measurement([&]<class T>(std::type_identity<T>) {
    if constexpr (StoredInRoot<T>) {
      if ((in_root & bit_of(T::ID)) != 0) Codec<T>::write(root, *contents.store.find<T>());
    }
  });
  if (const ByteSpan payload = contents.request.user_data(); !payload.empty())
    root.setPayload(to_wire(payload));
  const MeasurementMask listed = contents.requested & ~in_root;
  if (listed != 0 || !contents.other_ids.empty()) write_entries(root, contents, listed);
}

}  // namespace

// Flattened, as copying Cap'n Proto's builders between calls would be most of the cost.
[[gnu::flatten]] void encode_response(const ResponseContents& contents, ResponseSink& sink) {
  const auto entries = static_cast<std::size_t>(std::popcount(contents.requested & ~stored_in_root));
  build_message<wire::Response>(
      40 + 16 * (entries + contents.other_ids.size() + contents.request.counter_events().size()),
      [&](wire::Response::Builder root) { write_response(root, contents); },
      [&](ByteSpan bytes) { sink.deliver(contents.request, bytes); });
}

std::vector<std::byte> with_backtrace(const ProfilingResponse& response,
                                      const pm::OperationBacktrace& backtrace) {
  capnp::MallocMessageBuilder amended;
  amended.setRoot(MessageView(response.bytes(), "response").root<wire::Response>());
  for (auto entry : amended.getRoot<wire::Response>().getEntries()) {
    if (entry.isBacktrace()) Codec<pm::OperationBacktrace>::write(entry, backtrace);
  }
  return flatten(amended);
}

}  // namespace debrief::detail
