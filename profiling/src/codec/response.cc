#include <debrief/profiling/response.h>

#include <fmt/format.h>

#include <algorithm>

#include "internal_names.h"
#include "measurements/codecs.h"

namespace debrief {
namespace {

using detail::Codec;
using detail::MessageView;

struct Root : wire::Response::Reader {
  explicit Root(Reader root) : Reader(root), entries(root.hasEntries() ? root.getEntries() : Entries()) {}

  using Entries = capnp::List<wire::Entry>::Reader;
  Entries entries;
};

/// What `convert` makes of the entry, if there is one. Returning the entry itself would cost a slow copy.
template <class Convert>
auto read_entry(const Root& root, MessageView& view, ProfilingMeasurementID id, wire::Entry::Which which,
                Convert&& convert) -> std::optional<decltype(convert(root.entries[0]))> {
  for (unsigned i = 0, count = view.bounded(root.entries).size(); i < count; ++i) {
    if (const wire::Entry::Reader entry = root.entries[i]; entry.getId() == id && entry.which() == which)
      return convert(entry);
  }
  return std::nullopt;
}

template <class T>
bool is_present(const Root& root, MessageView& view) {
  if constexpr (detail::StoredInRoot<T>) {
    return Codec<T>::present(root);
  } else {
    return read_entry(root, view, T::ID, Codec<T>::which, [](wire::Entry::Reader /*entry*/) { return true; })
        .has_value();
  }
}

/// What is left of the time from `start` to `end` outside all of `waits`. The difference must not overflow.
Duration time_outside(ProfilingMeasurements::OperationEventWaits waits, Timestamp start, Timestamp end) {
  // A wait of a nested operation is in both lists, so take their union.
  auto& pauses = waits.intervals;
  pauses.insert(pauses.end(), waits.nested.begin(), waits.nested.end());
  std::ranges::sort(pauses, {}, &ProfilingMeasurements::OperationEventWaits::WaitInterval::wait_start);
  Duration left(end - start);
  for (Timestamp resumed = start; const auto& pause : pauses) {
    if (!pause.duration()) continue;
    const Timestamp from = std::clamp(pause.wait_start, resumed, end);
    resumed = std::clamp(pause.wait_end, from, end);
    left -= Duration(resumed - from);
  }
  for (const Duration unlisted : {waits.unlisted_time, waits.unlisted_nested_time})
    left -= std::clamp(unlisted, Duration::zero(), left);
  return left;
}

}  // namespace

/// Calls `function(root, view)`. Flattened, as copying Cap'n Proto's readers between calls is most of the
/// cost.
template <class Function>
[[gnu::flatten]] auto ProfilingResponse::read(Function&& function) const {
  MessageView view(bytes_, "response");
  return view.guarded(
      [&] { return function(*std::launder(reinterpret_cast<const Root*>(readers_.data())), view); });
}

[[gnu::flatten]] void ProfilingResponse::view(ByteSpan bytes) {
  static_assert(sizeof(Root) <= sizeof readers_ && std::is_trivially_copyable_v<Root>);
  bytes_ = bytes;
  MessageView message(bytes, "response");
  message.guarded([&] { ::new (readers_.data()) Root(message.root<wire::Response>()); });
}

ProfilingResponse::ProfilingResponse(ByteSpan bytes) {
  detail::CheckedMessage message = detail::check_message(bytes, wire::RESPONSE_MARKER, "response");
  view(message.bytes);
  kept_ = std::move(message.storage);
}

void ProfilingResponse::keep_bytes() {
  if (kept_) return;
  detail::CheckedMessage message = detail::copy_aligned(bytes_);
  view(message.bytes);
  kept_ = std::move(message.storage);
}

template <class T>
std::optional<T> ProfilingResponse::built_in() const {
  return read([](const Root& root, MessageView& view) -> std::optional<T> {
    if constexpr (detail::StoredInRoot<T>) {
      if (!Codec<T>::present(root)) return std::nullopt;
      return Codec<T>::read(root, view);
    } else {
      return read_entry(root, view, T::ID, Codec<T>::which,
                        [&](wire::Entry::Reader entry) { return Codec<T>::read(entry, view); });
    }
  });
}

#define DEBRIEF_INSTANTIATE(Type) \
  template std::optional<ProfilingMeasurements::Type> ProfilingResponse::built_in() const;
DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(DEBRIEF_INSTANTIATE)
#undef DEBRIEF_INSTANTIATE

std::optional<ByteSpan> ProfilingResponse::client_measurement(ProfilingMeasurementID id) const {
  if (id <= PMID_REALM_LAST) return std::nullopt;
  return read([id](const Root& root, MessageView& view) {
    return read_entry(root, view, id, wire::Entry::CLIENT,
                      [](wire::Entry::Reader entry) { return detail::from_wire(entry.getClient()); });
  });
}

bool ProfilingResponse::has_measurement(ProfilingMeasurementID id) const {
  bool present = client_measurement(id).has_value();
  detail::for_each_measurement([&]<class T>(std::type_identity<T>) {
    if (id == T::ID) present = read(is_present<T>);
  });
  return present;
}

std::vector<ProfilingMeasurementID> ProfilingResponse::measurements() const {
  std::vector<ProfilingMeasurementID> ids;
  detail::for_each_measurement([&]<class T>(std::type_identity<T>) {
    if (read(is_present<T>)) ids.push_back(T::ID);
  });
  read([&](const Root& root, MessageView& view) {
    for (const wire::Entry::Reader entry : view.bounded(root.entries)) {
      const auto id = static_cast<ProfilingMeasurementID>(entry.getId());
      if (entry.isClient() && id > PMID_REALM_LAST) ids.push_back(id);
    }
  });
  std::ranges::sort(ids);
  return ids;
}

std::vector<std::pair<ProfilingMeasurementID, Absence>> ProfilingResponse::absences() const {
  std::vector<std::pair<ProfilingMeasurementID, Absence>> found;
  read([&](const Root& root, MessageView& view) {
    for (const wire::Entry::Reader entry : view.bounded(root.entries)) {
      if (!entry.isAbsent()) continue;
      const wire::Absence::Reader in = entry.getAbsent();
      found.emplace_back(
          static_cast<ProfilingMeasurementID>(entry.getId()),
          Absence{static_cast<AbsenceReason>(in.getReason()), detail::from_wire(in.getExplanation())});
    }
  });
  return found;
}

Absence ProfilingResponse::why_absent(ProfilingMeasurementID id) const {
  if (has_measurement(id)) {
    throw UsageError(
        fmt::format("measurement {} is present, so its absence has no reason", static_cast<int>(id)));
  }
  for (auto& [absent_id, absence] : absences()) {
    if (absent_id == id) return std::move(absence);
  }
  if (read([](const Root& root, MessageView& /*view*/) { return root.getForRecorder(); }))
    return {AbsenceReason::NOT_APPLICABLE, "there was none, or the recorder did not ask for it"};
  return {AbsenceReason::NOT_REQUESTED, "the request did not name it"};
}

void ProfilingResponse::throw_absent(ProfilingMeasurementID id) const {
  const std::string name(measurement_name(id));
  throw UsageError(fmt::format("the response lacks {} ({})",
                               name.empty() ? fmt::format("measurement {}", static_cast<int>(id)) : name,
                               detail::printed(why_absent(id))));
}

std::optional<Duration> ProfilingResponse::running_time() const {
  const auto timeline = get<ProfilingMeasurements::OperationTimeline>();
  if (!timeline || !timeline->run_time() || timeline->end_time < timeline->start_time) return std::nullopt;
  auto waits = get<ProfilingMeasurements::OperationEventWaits>();
  if (!waits) return std::nullopt;
  return time_outside(*std::move(waits), timeline->start_time, timeline->end_time);
}

NodeId ProfilingResponse::node() const {
  return read([](const Root& root, MessageView& /*view*/) { return root.getNode(); });
}

Duration ProfilingResponse::clock_error() const {
  return read([](const Root& root, MessageView& /*view*/) { return Duration(root.getClockError()); });
}

ByteSpan ProfilingResponse::user_data() const {
  return read([](const Root& root, MessageView& /*view*/) { return detail::from_wire(root.getPayload()); });
}

}  // namespace debrief
