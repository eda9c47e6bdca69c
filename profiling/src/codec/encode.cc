#include "encode.h"

#include <capnp/any.h>
#include <debrief/profiling/host/job_clock.h>
#include <debrief/profiling/host/responses.h>

#include <bit>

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

/// Returns the measurements that it wrote.
MeasurementMask write_root(wire::Response::Builder root, const ResponseContents& contents) {
  root.setMarker(wire::RESPONSE_MARKER);
  root.setForRecorder(contents.request.is_for_recorder());
  const JobClock::Standing standing = JobClock::standing().value_or(JobClock::Standing());
  root.setNode(standing.node);
  root.setClockError(standing.error.count());
  const MeasurementMask in_root = contents.requested & contents.store.present() & stored_in_root;
  for_each_measurement([&]<class T>(std::type_identity<T>) {
    if constexpr (StoredInRoot<T>) {
      if ((in_root & bit_of(T::ID)) != 0) Codec<T>::write(root, *contents.store.find<T>());
    }
  });
  return in_root;
}

void write_response(wire::Response::Builder root, const ResponseContents& contents) {
  const MeasurementMask in_root = write_root(root, contents);
  if (const ByteSpan payload = contents.request.user_data(); !payload.empty())
    root.setPayload(to_wire(payload));
  const MeasurementMask listed = contents.requested & ~in_root;
  if (listed != 0 || !contents.other_ids.empty()) write_entries(root, contents, listed);
}

/// A message with only the root's own fields and a small payload. Setting up a builder costs more than
/// filling in those, so each thread keeps one and writes over it. It owns no heap, and is never destroyed.
class PlainResponse {
 public:
  static bool suits(const ResponseContents& contents) {
    const auto* status = contents.store.find<pm::OperationStatus>();
    const auto* waits = contents.store.find<pm::OperationEventWaits>();
    return (contents.requested & ~(stored_in_root & contents.store.present())) == 0 &&
           contents.other_ids.empty() && contents.request.user_data().size() <= most_payload_bytes &&
           (status == nullptr || status->error_details.empty()) &&
           (waits == nullptr || *waits == pm::OperationEventWaits());
  }

  static PlainResponse& for_payload(std::size_t bytes) {
    alignas(PlainResponse) static constinit thread_local std::array<std::byte, sizeof(PlainResponse)>
        storage{};
    static constinit thread_local PlainResponse* own = nullptr;
    if (own == nullptr || own->payload_.size() != bytes) own = ::new (storage.data()) PlainResponse(bytes);
    return *own;
  }

  void deliver(const ResponseContents& contents, ResponseSink& sink) {
    // With the same measurements as last time, every field that is set will be set again.
    if (std::exchange(written_, contents.requested) != contents.requested)
      std::ranges::fill(capnp::AnyStruct::Builder(kj::cp(root_)).getDataSection(), 0);
    write_root(root_, contents);
    std::copy_n(to_wire(contents.request.user_data()).begin(), payload_.size(), payload_.begin());
    const auto copy = words_;  // The sink may cause another response.
    sink.deliver(contents.request, std::as_bytes(std::span(copy)).first(size_));
  }

 private:
  static constexpr std::size_t most_payload_bytes = 64;

  explicit PlainResponse(std::size_t payload_bytes)
      : payload_(payload_bytes != 0 ? root_.initPayload(static_cast<unsigned>(payload_bytes)) : nullptr),
        size_(message_.finish().size()) {}

  // The segment table and the root's pointer come first.
  std::array<std::uint64_t, 2 + capnp::sizeInWords<wire::Response>() + most_payload_bytes / 8> words_{};
  BufferBuilder message_{words_};
  wire::Response::Builder root_ = message_.initRoot<wire::Response>();
  capnp::Data::Builder payload_;
  const std::size_t size_;
  MeasurementMask written_ = 0;
};

}  // namespace

// Flattened, as copying Cap'n Proto's builders between calls would be most of the cost.
[[gnu::flatten]] bool encode_response(const ResponseContents& contents, ResponseSink& sink) {
  if (PlainResponse::suits(contents)) {
    PlainResponse::for_payload(contents.request.user_data().size()).deliver(contents, sink);
    return true;
  }
  const auto entries = static_cast<std::size_t>(std::popcount(contents.requested & ~stored_in_root));
  bool is_encoded = false;  // What is thrown after that is the sink's own.
  try {
    build_message<wire::Response>(
        40 + 16 * (entries + contents.other_ids.size() + contents.request.counter_events().size()),
        [&](wire::Response::Builder root) { write_response(root, contents); },
        [&](ByteSpan bytes) {
          is_encoded = true;
          sink.deliver(contents.request, bytes);
        });
  } catch (const std::bad_alloc&) {
    if (is_encoded) throw;
  } catch (const kj::Exception&) {  // It is larger than a message can be.
    if (is_encoded) throw;
  }
  if (!is_encoded) count_shortfall(Shortfall::MEMORY);
  return is_encoded;
}

}  // namespace debrief::detail

namespace debrief::hosting {

std::vector<std::byte> with_backtrace(const ProfilingResponse& response,
                                      const pm::OperationBacktrace& backtrace) {
  capnp::MallocMessageBuilder amended;
  amended.setRoot(MessageView(response.bytes(), "response").root<wire::Response>());
  for (auto entry : amended.getRoot<wire::Response>().getEntries()) {
    if (entry.isBacktrace()) Codec<pm::OperationBacktrace>::write(entry, backtrace);
  }
  return flatten(amended);
}

}  // namespace debrief::hosting
