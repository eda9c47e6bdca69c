#include <debrief/profiling/response.h>

#include <fmt/core.h>

#include <algorithm>

#include "codecs.h"

namespace debrief {
namespace {

using detail::Codec;
using detail::MessageView;
using Root = wire::Response::Reader;

/// Calls `function(root, view)`.
template <class Function>
auto read(ByteSpan bytes, Function&& function) {
  MessageView view(bytes, "response");
  return view.read<wire::Response>([&](Root root) { return function(root, view); });
}

std::optional<wire::Entry::Reader> find_entry(Root root, MessageView& view, ProfilingMeasurementID id,
                                              wire::Entry::Which which) {
  for (const wire::Entry::Reader entry : view.bounded(root.getEntries())) {
    if (entry.getId() == id && entry.which() == which) return entry;
  }
  return std::nullopt;
}

template <class T>
bool is_present(Root root, MessageView& view) {
  if constexpr (detail::StoredInRoot<T>) {
    return Codec<T>::present(root);
  } else {
    return find_entry(root, view, T::ID, Codec<T>::which).has_value();
  }
}

}  // namespace

ProfilingResponse::ProfilingResponse(ByteSpan bytes) {
  detail::CheckedMessage message = detail::check_message(bytes, wire::RESPONSE_MARKER, "response");
  bytes_ = message.bytes;
  kept_ = std::move(message.storage);
}

void ProfilingResponse::keep_bytes() {
  if (kept_) return;
  detail::CheckedMessage message = detail::copy_aligned(bytes_);
  bytes_ = message.bytes;
  kept_ = std::move(message.storage);
}

template <class T>
std::optional<T> ProfilingResponse::built_in() const {
  return read(bytes_, [](Root root, MessageView& view) -> std::optional<T> {
    if constexpr (detail::StoredInRoot<T>) {
      if (Codec<T>::present(root)) return Codec<T>::read(root, view);
    } else {
      if (const auto entry = find_entry(root, view, T::ID, Codec<T>::which))
        return Codec<T>::read(*entry, view);
    }
    return std::nullopt;
  });
}

#define DEBRIEF_INSTANTIATE(Type) \
  template std::optional<ProfilingMeasurements::Type> ProfilingResponse::built_in() const;
DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(DEBRIEF_INSTANTIATE)
#undef DEBRIEF_INSTANTIATE

std::optional<ByteSpan> ProfilingResponse::client_measurement(ProfilingMeasurementID id) const {
  if (id <= PMID_REALM_LAST) return std::nullopt;
  return read(bytes_, [id](Root root, MessageView& view) {
    const auto entry = find_entry(root, view, id, wire::Entry::CLIENT);
    return entry ? std::optional(detail::from_wire(entry->getClient())) : std::nullopt;
  });
}

bool ProfilingResponse::has_measurement(ProfilingMeasurementID id) const {
  bool present = client_measurement(id).has_value();
  detail::for_each_measurement([&]<class T>(std::type_identity<T>) {
    if (id == T::ID) present = read(bytes_, is_present<T>);
  });
  return present;
}

std::vector<ProfilingMeasurementID> ProfilingResponse::measurements() const {
  std::vector<ProfilingMeasurementID> ids;
  detail::for_each_measurement([&]<class T>(std::type_identity<T>) {
    if (read(bytes_, is_present<T>)) ids.push_back(T::ID);
  });
  read(bytes_, [&](Root root, MessageView& view) {
    for (const wire::Entry::Reader entry : view.bounded(root.getEntries())) {
      const auto id = static_cast<ProfilingMeasurementID>(entry.getId());
      if (entry.isClient() && id > PMID_REALM_LAST) ids.push_back(id);
    }
  });
  std::ranges::sort(ids);
  return ids;
}

std::vector<std::pair<ProfilingMeasurementID, Absence>> ProfilingResponse::absences() const {
  std::vector<std::pair<ProfilingMeasurementID, Absence>> found;
  read(bytes_, [&](Root root, MessageView& view) {
    for (const wire::Entry::Reader entry : view.bounded(root.getEntries())) {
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
  return {AbsenceReason::NOT_REQUESTED, "the request did not name it"};
}

ByteSpan ProfilingResponse::user_data() const {
  return read(bytes_, [](Root root, MessageView& /*view*/) { return detail::from_wire(root.getPayload()); });
}

}  // namespace debrief
