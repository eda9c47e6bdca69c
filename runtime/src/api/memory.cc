// The public calls on memories and instances.
#include <debrief/profiling/host/text.h>
#include <debrief/runtime/accessor.h>
#include <debrief/runtime/memory.h>
#include <fmt/format.h>

#include "api/api_call.h"
#include "base/profiler.h"
#include "cluster/remote_handles.h"
#include "memory/memory_state.h"
#include "operations/activation.h"
#include "operations/launch.h"

namespace debrief {
namespace detail {

FieldView view_field(InstanceId instance, Field field, std::size_t alignment) {
  return Node::get().memories.at(instance)->checked_view(field, alignment);
}

std::pair<InstanceId, Event> create_instance(MemoryId memory, std::string_view name,
                                             const InstanceLayout& layout, const LaunchOptions& options) {
  Placement placement(layout);
  const ApiCall caller;
  if (caller.node().self.is_foreign(memory))
    return remote::create_instance(*caller.node().cluster, {caller.thread(), name, options}, memory, layout);
  MemoryState& store = caller.node().memories.at(memory);
  const auto created =
      launch_instance({caller.thread(), name, options}, store, std::move(placement), std::nullopt);
  // Its room may be that of an instance which is destroyed after an early task's precondition.
  if (created.second.exists() && caller.node().events.state(created.second) == EventState::PENDING)
    catch_up_with_precondition();
  return created;
}

}  // namespace detail

using detail::Node;

std::size_t Memory::capacity() const {
  const Node& own = Node::get();
  return own.self.is_foreign(*this) ? detail::remote::usage(*own.cluster, *this).capacity
                                    : own.memories.at(*this).capacity();
}

std::size_t Memory::used() const {
  const Node& own = Node::get();
  return own.self.is_foreign(*this) ? detail::remote::usage(*own.cluster, *this).used
                                    : own.memories.at(*this).used();
}

RegionInstance Memory::create_instance(std::string_view name, const InstanceLayout& layout,
                                       const LaunchOptions& options) const {
  return detail::create_instance(*this, name, layout, options).first;
}

RegionInstance Memory::wrap_instance(std::string_view name, const InstanceLayout& layout,
                                     std::span<std::byte> buffer, const LaunchOptions& options) const {
  if (kind() == MemoryKind::GPU) {
    throw UsageError(fmt::format("{} cannot wrap a buffer: {} is not on the host", detail::in_quotes(name),
                                 detail::printed(*this)));
  }
  detail::Placement placement(layout);
  if (buffer.size() < placement.bytes()) {
    throw UsageError(fmt::format("the buffer for {} has {} bytes, but its layout needs {}",
                                 detail::in_quotes(name), buffer.size(), placement.bytes()));
  }
  const std::size_t alignment = std::min(placement.alignment(), alignof(std::max_align_t));
  if (reinterpret_cast<std::uintptr_t>(buffer.data()) % alignment != 0) {
    throw UsageError(
        fmt::format("the buffer for {} must be aligned to {} bytes", detail::in_quotes(name), alignment));
  }
  const detail::ApiCall caller;
  detail::MemoryState& store = caller.node().memories.at(*this);
  return detail::launch_instance({caller.thread(), name, options}, store, std::move(placement), buffer.data())
      .first;
}

Event RegionInstance::ready() const {
  const Node& own = Node::get();
  return own.self.is_foreign(*this) ? detail::remote::ready_event(*own.cluster, *this)
                                    : own.memories.at(*this)->ready();
}

Memory RegionInstance::memory() const { return exists() ? detail::memory_of(*this) : MemoryId(); }

InstanceLayout RegionInstance::layout() const {
  const Node& own = Node::get();
  return own.self.is_foreign(*this) ? detail::remote::layout(*own.cluster, *this)
                                    : own.memories.at(*this)->placement().layout();
}

void RegionInstance::destroy(Precondition after) const {
  const detail::ApiCall caller;
  caller.node().events.state(after);  // Throws if the event is unknown.
  after = detail::after_own_precondition(caller.thread(), after);
  if (caller.node().self.is_foreign(*this))
    return detail::remote::destroy_instance(*caller.node().cluster, *this, after);
  caller.node().memories.destroy(*this, after, caller.thread());
}

}  // namespace debrief
