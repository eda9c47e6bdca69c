#pragma once

#include <debrief/profiling/mutex.h>
#include <debrief/runtime/config.h>
#include <debrief/runtime/event.h>

#include <memory>
#include <vector>

#include "base/cpu.h"
#include "base/node_rank.h"
#include "base/stable_array.h"
#include "events/event_producer.h"
#include "events/event_source.h"
#include "events/poison_origins.h"
#include "events/poison_set.h"
#include "events/waiter.h"

namespace debrief::detail {

/// Set in the id of a barrier's phase, which is an event without a slot.
inline constexpr std::uint64_t phase_flag = std::uint64_t{1} << (node_shift - 1);
constexpr bool is_phase(EventId event) { return (event.id & phase_flag) != 0; }

/// The state of every event, past and present. An event is one generation of a reusable slot, which also
/// holds the event's producer. A generation older than the slot's has fired, so a past event needs no memory
/// unless it was poisoned. Thread-safe.
///
/// Barrier phases and other nodes' events have no slot. For them only `state`, `add_waiter` and
/// `remove_waiter` apply, which forward to an `EventSource`. Another node's event counts as pending until
/// this node hears that it has fired.
class EventTable {
  struct Slot;

 public:
  static constexpr std::size_t slot_bytes = 384;

  /// One thread's free slots. They come from and go to the table in batches.
  class Cache {
    friend class EventTable;
    static constexpr std::size_t batch = 64;
    static constexpr std::size_t lookahead = 4;
    std::size_t count_ = 0;
    std::array<Slot*, 2 * batch> slots_{};
  };

  /// Holds an event's spin lock, if the event is pending. Meanwhile the event cannot fire, and its producer
  /// stays alive. Clang's analysis does not cover this lock, as taking it may fail.
  class Lock {
   public:
    Lock(EventTable& table, EventId event) : Lock(table.slot_of(event), generation_of(event)) {}
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() {
      if (slot_ != nullptr) slot_->word.store(word_, std::memory_order_release);
    }

    /// False if the event has fired.
    explicit operator bool() const { return slot_ != nullptr; }
    EventProducer& producer() const { return slot_->producer(); }
    const WaiterList& waiters() const { return slot_->waiters; }

   private:
    friend class EventTable;
    Lock(Slot& slot, std::uint32_t generation) : word_(generation << flag_bits | pending_flag) {
      spin_until([&] {
        std::uint32_t seen = word_;
        if (slot.word.compare_exchange_strong(seen, word_ | locked_flag, std::memory_order_acquire))
          slot_ = &slot;
        return seen != (word_ | locked_flag);
      });
    }

    Slot* slot_ = nullptr;
    std::uint32_t word_;  // What the slot's word becomes on unlocking.
  };

  /// Returns the slot to the calling thread's cache, so it must run on a worker or inside a call to the
  /// runtime.
  struct ExtraSlotDeleter {
    template <class T>
    void operator()(T* object) const {
      std::destroy_at(object);
      free_extra_slot(object);
    }
  };
  template <class T>
  using ExtraSlot = std::unique_ptr<T, ExtraSlotDeleter>;

  explicit EventTable(NodeRank self);
  ~EventTable();

  /// Call it before any event exists. `remote` is null in a job of one node.
  void connect(PhaseSource& phases, EventSource* remote) {
    phases_ = &phases;
    remote_ = remote;
  }
  PhaseSource& phases() const { return *phases_; }
  PoisonOrigins& origins() { return origins_; }

  /// Constructs `T(event, arguments...)` for a new event, which does not exist for others until `publish`.
  /// `EventProducer` must be the first base of `T`.
  template <class T, class... Arguments>
  T& create(Cache& cache, Arguments&&... arguments) {
    Slot& slot = take(cache);
    const EventId event{node_bits_ | std::uint64_t{slot.index} << generation_bits | (slot.generation() + 1)};
    return construct<T>(cache, slot, event, std::forward<Arguments>(arguments)...);
  }
  /// Constructs a `T` in a slot that gets no event, for data that does not fit in an operation's own slot.
  /// This avoids the heap, which is slow to free on one thread what another allocated.
  template <class T, class... Arguments>
  ExtraSlot<T> create_in_extra_slot(Cache& cache, Arguments&&... arguments) {
    return ExtraSlot<T>(&construct<T>(cache, take(cache), std::forward<Arguments>(arguments)...));
  }
  /// Makes a created event pending, and visible to other threads.
  void publish(EventId event) {
    slot_of(event).word.store(generation_of(event) << flag_bits | pending_flag, std::memory_order_release);
  }
  /// Adds a waiter to an event that has not been published yet, and so needs no lock.
  void add_first_waiter(EventId event, Waiter& waiter) { slot_of(event).waiters.push(waiter); }

  /// Takes no lock, so the caller must know that the event cannot fire meanwhile.
  EventProducer& producer_of(EventId event) const { return slot_of(event).producer(); }

  /// Fires a pending event, and returns its waiters, which the caller must notify.
  WaiterList fire(EventId event, bool poisoned);
  /// Destroys the producer of an event that has fired, and frees its slot.
  void recycle(Cache& cache, EventProducer& producer);

  /// Throws `UsageError` if this table never issued the event. `add_waiter` and `remove_waiter` do not check
  /// that.
  EventState state(EventId event) const { return event.exists() ? look_up(event) : EventState::TRIGGERED; }
  /// Returns false, and does not add the waiter, if the event has fired.
  bool add_waiter(EventId event, Waiter& waiter);
  /// Returns false if the waiter could not be removed, in which case its `fired` is still called.
  bool remove_waiter(EventId event, Waiter& waiter);

  /// `Event::set_priority` for an event of this node.
  bool set_priority(EventId event, int priority);

  /// Calls `function(EventProducer&, const WaiterList&)` for each pending event, with that event locked.
  template <class Function>
  void for_each_pending(Function&& function) {
    slots_.for_each([&](Slot& slot) {
      if (const Lock lock(slot, slot.generation()); lock) function(lock.producer(), lock.waiters());
    });
  }

 private:
  // Below the node and the phase flag, an id holds the slot's index and then the generation.
  static constexpr unsigned generation_bits = 22;
  static constexpr std::uint32_t last_generation = (1U << generation_bits) - 1;
  static constexpr std::size_t max_slots = phase_flag >> generation_bits;
  static_assert(max_slots == limits::pending_events);
  // A slot's word holds its newest generation and then these flags.
  static constexpr unsigned flag_bits = 2;
  static constexpr std::uint32_t pending_flag = 2;
  static constexpr std::uint32_t locked_flag = 1;

  struct alignas(no_false_sharing) Slot {
    Slot(std::uint32_t position, std::uint32_t generation) : word(generation << flag_bits), index(position) {}
    std::uint32_t generation() const { return word.load(std::memory_order_relaxed) >> flag_bits; }
    EventProducer& producer() { return *std::launder(reinterpret_cast<EventProducer*>(storage.data())); }

    std::atomic<std::uint32_t> word;
    // The newest poisoned generation. With it, most look-ups need not search `poisoned_`.
    std::atomic<std::uint32_t> last_poisoned{0};
    const std::uint32_t index;
    WaiterList waiters;
    alignas(void*) std::array<std::byte, slot_bytes - 24> storage;
  };
  static_assert(sizeof(Slot) == slot_bytes);

  static std::uint32_t generation_of(EventId event) { return event.id & last_generation; }
  Slot& slot_of(EventId event) const { return slots_[(event.id >> generation_bits) % max_slots]; }
  EventState look_up(EventId event) const;
  Slot& take(Cache& cache) {
    if (cache.count_ == 0) refill(cache);
    Slot& slot = *cache.slots_[--cache.count_];
    // The next slots were last written by whichever thread ran their operations.
    if (cache.count_ >= Cache::lookahead)
      prefetch_for_writing(cache.slots_[cache.count_ - Cache::lookahead], slot_bytes);
    return slot;
  }
  template <class T, class... Arguments>
  T& construct(Cache& cache, Slot& slot, Arguments&&... arguments) {
    static_assert(sizeof(T) <= sizeof(Slot::storage));
    static_assert(alignof(T) <= alignof(void*));
    try {
      return *::new (slot.storage.data()) T(std::forward<Arguments>(arguments)...);
    } catch (...) {
      return_to_cache(cache, slot);
      throw;
    }
  }
  static void free_extra_slot(void* storage);
  void refill(Cache& cache);
  void return_to_cache(Cache& cache, Slot& slot);

  const NodeRank self_;
  PhaseSource* phases_ = nullptr;
  EventSource* remote_ = nullptr;
  const std::uint64_t node_bits_;
  const std::uint32_t base_generation_;  // Generations up to this one belong to earlier runtimes.
  StableArray<Slot, 8192> slots_;        // Appended to under `free_slots_mutex_`, and read without it.
  alignas(no_false_sharing) Mutex free_slots_mutex_;
  std::vector<Slot*> free_slots_ DEBRIEF_GUARDED_BY(free_slots_mutex_);
  PoisonSet poisoned_;
  PoisonOrigins origins_;
};

}  // namespace debrief::detail
