// The table of memories and instances, and the public calls that go through it.
#include "memory/memories.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/core.h>

#include "core/node.h"
#include "memory/instance.h"
#include "operations/launch.h"

namespace debrief {
namespace detail {

Memories::Memories(NodeId node, std::size_t first_capacity) : node_(node) { add(first_capacity); }

Memories::~Memories() = default;

Memory Memories::add(std::size_t capacity) {
  if (capacity == 0 || capacity % granule != 0) {
    throw UsageError(fmt::format("a memory's capacity must be a positive multiple of {} bytes, not {}",
                                 granule, capacity));
  }
  const std::lock_guard lock(mutex_);
  const auto id = MemoryId::make(node_, MemoryKind::SYSTEM, static_cast<std::uint32_t>(stores_.size()));
  try {
    stores_.push_back(std::make_unique<Store>(id, capacity));
  } catch (const std::bad_alloc&) {
    throw LimitError(
        fmt::format("the system refuses {} bytes of address space for {}", capacity, printed(id)));
  }
  return id;
}

std::vector<Memory> Memories::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<Memory> memories(stores_.size());
  std::ranges::transform(stores_, memories.begin(), &Store::id);
  return memories;
}

Store& Memories::find(MemoryId id) const {
  const std::lock_guard lock(mutex_);
  if (id.index() < stores_.size() && stores_[id.index()]->id == id) return *stores_[id.index()];
  throw UsageError(id.exists() ? fmt::format("this runtime has no {}", printed(id)) : "no memory was named");
}

std::shared_ptr<Instance> Memories::find(InstanceId id) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = instances_.find(id.id); found != instances_.end()) return found->second;
  throw UsageError(id.exists() ? fmt::format("{} has been destroyed, or is not of this runtime", printed(id))
                               : "no instance was named");
}

InstanceId Memories::next_instance_id() const {
  static constinit std::atomic<std::uint64_t> last{0};  // Over all runtimes, so that none is mistaken.
  return {std::uint64_t{node_} << node_shift | ++last};
}

void Memories::remember(std::shared_ptr<Instance> instance) {
  const std::uint64_t key = instance->id().id;
  const std::lock_guard lock(mutex_);
  instances_.emplace(key, std::move(instance));
}

void Memories::forget(InstanceId id) {
  const std::lock_guard lock(mutex_);
  instances_.erase(id.id);
}

void Memories::answer_for_shutdown() const {
  std::vector<std::shared_ptr<Instance>> remaining;
  {
    const std::lock_guard lock(mutex_);
    remaining.reserve(instances_.size());
    for (const auto& [id, instance] : instances_) remaining.push_back(instance);
  }
  for (const std::shared_ptr<Instance>& instance : remaining) instance->answer_for_shutdown();
}

FieldView view_field(InstanceId instance, Field field, std::size_t alignment) {
  return Node::get().memories.find(instance)->view(field, alignment);
}

namespace {

RegionInstance launch_instance(MemoryId memory, std::string_view name, Placement placement,
                               std::optional<std::byte*> external, const LaunchOptions& options) {
  const Caller caller;
  Memories& memories = caller.node().memories;
  Store& store = memories.find(memory);
  const Launch launch(caller.thread(), name, options);
  const auto instance =
      std::make_shared<Instance>(memories.next_instance_id(), name, store, std::move(placement), external);
  memories.remember(instance);
  instance->submit(launch);
  return instance->id();
}

}  // namespace
}  // namespace detail

using detail::Node;

std::size_t Memory::capacity() const { return Node::get().memories.find(*this).pages.bytes().size(); }

std::size_t Memory::used() const {
  detail::Store& store = Node::get().memories.find(*this);
  const std::lock_guard lock(store.mutex);
  return store.allocator.used();
}

RegionInstance Memory::create_instance(std::string_view name, const InstanceLayout& layout,
                                       const LaunchOptions& options) const {
  return detail::launch_instance(*this, name, detail::Placement(layout), std::nullopt, options);
}

RegionInstance Memory::wrap_instance(std::string_view name, const InstanceLayout& layout,
                                     std::span<std::byte> buffer, const LaunchOptions& options) const {
  detail::Placement placement(layout);
  if (buffer.size() < placement.bytes()) {
    throw UsageError(fmt::format("the buffer for {} has {} bytes, but its layout needs {}",
                                 detail::quoted(name), buffer.size(), placement.bytes()));
  }
  const std::size_t alignment = std::min(placement.alignment(), alignof(std::max_align_t));
  if (reinterpret_cast<std::uintptr_t>(buffer.data()) % alignment != 0) {
    throw UsageError(
        fmt::format("the buffer for {} must be aligned to {} bytes", detail::quoted(name), alignment));
  }
  return detail::launch_instance(*this, name, std::move(placement), buffer.data(), options);
}

Event RegionInstance::ready() const { return Node::get().memories.find(*this)->ready(); }

Memory RegionInstance::memory() const { return Node::get().memories.find(*this)->memory(); }

InstanceLayout RegionInstance::layout() const {
  return Node::get().memories.find(*this)->placement().layout();
}

void RegionInstance::destroy(Event after) const {
  const detail::Caller caller;
  caller.node().memories.find(*this)->destroy(after, caller.thread());
}

}  // namespace debrief
