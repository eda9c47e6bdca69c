#include "cluster/request_cache.h"

#include "cluster/flat_messages.h"

namespace debrief::detail {
namespace {

constexpr std::uint32_t request_slots = 16;
/// The slot of a set that is empty, or too large to keep.
constexpr std::uint32_t no_request_slot = request_slots;
constexpr std::size_t largest_cached_set = 4096;  // In bytes, when it is serialized.

ProfilingRequestSet with_payloads(const ProfilingRequestSet& requests, ByteSpan payloads) {
  ProfilingRequestSet whole;
  FlatReader reader(payloads);
  for (const ProfilingRequest& request : requests)
    whole.add_request(request).add_user_data(reader.take(reader.take<std::uint32_t>()));
  if (!reader.rest().empty()) throw DecodeError("a launch has more payloads than requests");
  return whole;
}

}  // namespace

ProfilingRequestSet SentRequestCache::write_payloads(FlatWriter<FlatLaunch>& writer, FlatLaunch& launch,
                                                     const ProfilingRequestSet& requests) {
  ProfilingRequestSet bare;
  for (const ProfilingRequest& request : requests) {
    const ByteSpan payload = request.user_data();
    launch.payloads_bytes += writer.add(bytes_of(static_cast<std::uint32_t>(payload.size())));
    launch.payloads_bytes += writer.add(payload);
    bare.add_request(request).add_user_data(ByteSpan());
  }
  return bare;
}

void SentRequestCache::queue(Links& links, NodeId to, FlatWriter<FlatLaunch>& writer, FlatLaunch& launch,
                             ProfilingRequestSet&& requests, ByteSpan arguments) {
  launch.request_slot = no_request_slot;
  if (requests.empty()) return writer.queue(links, to, launch, arguments);

  const MutexLock lock(mutex_);
  if (const auto known = std::ranges::find(slots_, requests); known != slots_.end()) {
    launch.request_slot = static_cast<std::uint32_t>(known - slots_.begin());
    return writer.queue(links, to, launch, arguments);
  }
  launch.requests_bytes = writer.add(requests.serialize());
  if (launch.requests_bytes > largest_cached_set) return writer.queue(links, to, launch, arguments);
  if (next_slot_ == slots_.size()) slots_.emplace_back();
  launch.request_slot = next_slot_;
  writer.queue(links, to, launch, arguments);
  slots_[next_slot_] = std::move(requests);
  next_slot_ = (next_slot_ + 1) % request_slots;
}

ProfilingRequestSet ReceivedRequestCache::read(std::uint32_t slot, ByteSpan payloads, ByteSpan new_requests) {
  if (slot == no_request_slot) return with_payloads(unpack_requests(to_wire(new_requests)), payloads);
  if (slot > no_request_slot || new_requests.size() > largest_cached_set)
    throw DecodeError("a launch's requests fit no slot");
  if (slot >= slots_.size()) slots_.resize(slot + 1);
  if (!new_requests.empty()) slots_[slot] = ProfilingRequestSet::deserialize(new_requests);
  if (slots_[slot].empty()) throw DecodeError("a launch names requests that were never sent");
  return with_payloads(slots_[slot], payloads);
}

}  // namespace debrief::detail
