#include "memory/memories.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include "base/profiler.h"
#include "events/propagation.h"
#include "gpu/gpus.h"
#include "memory/memory_state.h"
#include "operations/launch.h"
#include "operations/thread_state.h"

namespace debrief::detail {
namespace {

// From its top bits down, an instance's id holds the node, whether the memory is a GPU's, the memory's index,
// and a serial number.
constexpr unsigned serial_bits = 37;
constexpr std::uint64_t gpu_bit = std::uint64_t{1} << (node_shift - 1);
static_assert(limits::memories << serial_bits == gpu_bit && limits::processors_per_kind <= limits::memories);

InstanceId unused_id(const MemoryState& store) DEBRIEF_REQUIRES(store.mutex) {
  // Shared by all the runtimes of the process, so that an id kept from an earlier one names nothing.
  static constinit std::atomic<std::uint64_t> last{0};
  const std::uint64_t prefix = std::uint64_t{store.id.node()} << node_shift |
                               (store.device != nullptr ? gpu_bit : 0) |
                               std::uint64_t{store.id.index()} << serial_bits;
  for (;;) {
    const std::uint64_t serial = ++last;
    const InstanceId id{prefix | serial % (std::uint64_t{1} << serial_bits)};
    if (serial >> serial_bits == 0 || (id.exists() && !store.instances.contains(id.id))) return id;
  }
}

}  // namespace

MemoryId memory_of(InstanceId id) {
  return MemoryId::make(id.node(), (id.id & gpu_bit) != 0 ? MemoryKind::GPU : MemoryKind::SYSTEM,
                        (id.id >> serial_bits) % limits::memories);
}

Memories::Memories(NodeRank self, const Config& config, Gpus& gpus) : self_(self), gpus_(gpus) {
  add(config.memory_size);
  for (std::size_t i = 0; i < gpus.size(); ++i) add(in_gpu_granules(config.gpu_memory_size), &gpus.at(i));
}

Memories::~Memories() = default;

Memory Memories::add(std::size_t capacity, Device* device) {
  if (capacity == 0 || capacity % granule != 0) {
    throw UsageError(fmt::format("a memory's capacity must be a positive multiple of {} bytes, not {}",
                                 granule, capacity));
  }
  const MutexLock lock(append_mutex_);
  MemoryStates& stores = device != nullptr ? gpu_stores_ : system_stores_;
  if (stores.size() == limits::memories)
    throw LimitError(fmt::format("there can be at most {} memories", limits::memories));
  const auto id = MemoryId::make(self_.id, device != nullptr ? MemoryKind::GPU : MemoryKind::SYSTEM,
                                 static_cast<std::uint32_t>(stores.size()));
  try {
    auto store = std::make_unique<MemoryState>(id, capacity, device);
    if (device == nullptr) store->page_lock = gpus_.pin(store->pages.bytes(), id);
    stores.emplace_back(std::move(store));
  } catch (const std::bad_alloc&) {
    throw LimitError(
        fmt::format("the system refuses {} bytes of address space for {}", capacity, printed(id)));
  }
  return id;
}

std::vector<Memory> Memories::all() const {
  std::vector<Memory> memories;
  for_each([&](const MemoryState& store) { memories.emplace_back(store.id); });
  return memories;
}

MemoryState* Memories::find(MemoryId id) const {
  const MemoryStates& stores = id.kind() == MemoryKind::GPU ? gpu_stores_ : system_stores_;
  return id.index() < stores.size() && stores[id.index()]->id == id ? stores[id.index()].get() : nullptr;
}

MemoryState& Memories::at(MemoryId id) const {
  if (MemoryState* store = find(id)) return *store;
  if (self_.is_foreign(id))
    throw UsageError(
        fmt::format("{} is in another process, so it cannot hold a buffer of this one", printed(id)));
  throw UsageError(id.exists() ? fmt::format("this runtime has no {}", printed(id)) : "no memory was named");
}

LockedInstance Memories::find(InstanceId id) const {
  MemoryState* store = find(memory_of(id));
  if (store == nullptr) return {};
  std::unique_lock<std::mutex> lock(store->mutex);
  store->mutex.assume_held();  // The compiler does not follow a `std::unique_lock`.
  const auto found = store->instances.find(id.id);
  if (found == store->instances.end() || found->second.is_destroyed()) return {};
  return {std::move(lock), &found->second};
}

LockedInstance Memories::at(InstanceId id) const {
  if (LockedInstance instance = find(id)) return instance;
  throw UsageError(describe_missing(id));
}

void Memories::destroy(InstanceId id, Event after, EventThread& thread) const {
  thread.events.state(after);  // Throws for an unknown event.
  Propagation propagation(thread, {});
  at(id)->destroy(after, propagation);
  propagation.run();
}

std::string Memories::describe_missing(InstanceId id) const {
  if (self_.is_foreign(id))
    return fmt::format("{} is on node {}: copy it to a memory of this one", printed(id), id.node());
  return id.exists() ? fmt::format("{} has been destroyed, or is not of this runtime", printed(id))
                     : "no instance was named";
}

std::vector<std::string> Memories::describe_waiting(std::size_t limit) const {
  std::vector<std::string> sentences;
  for_each([&](MemoryState& store) {
    const MutexLock lock(store.mutex);
    std::vector<const Instance*> waiting;
    for (const auto& [id, instance] : store.instances) {
      if (instance.is_waiting()) waiting.push_back(&instance);
    }
    std::ranges::sort(waiting, {}, &Instance::id);
    waiting.resize(std::min(waiting.size(), limit - sentences.size()));
    for (const Instance* instance : waiting) sentences.push_back(instance->describe_wait());
  });
  return sentences;
}

void Memories::answer_for_shutdown() const {
  for_each([](MemoryState& store) {
    const MutexLock lock(store.mutex);
    for (auto& [id, instance] : store.instances) instance.answer_for_shutdown();
  });
}

std::pair<InstanceId, Event> launch_instance(const Launch& launch, MemoryState& store, Placement&& placement,
                                             std::optional<std::byte*> external) {
  Propagation propagation(launch.thread, {});
  MutexLock lock(store.mutex);
  const InstanceId id = unused_id(store);
  Instance& instance =
      store.instances.try_emplace(id.id, id, launch.name, store, std::move(placement), external)
          .first->second;
  instance.submit(launch, propagation);
  const Event ready = instance.ready();
  lock.unlock();
  propagation.run();
  return {id, ready};
}

}  // namespace debrief::detail
