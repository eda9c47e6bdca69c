#pragma once

#include <atomic>

#include "events/waiter.h"
#include "memory/allocator.h"
#include "memory/instance_report.h"
#include "memory/placement.h"

namespace debrief::detail {

class Device;
class Join;
struct DeviceBuffer;
struct MemoryState;
struct EventThread;

/// What an instance handle names. Its memory keeps it until it has been destroyed, which cannot happen while
/// one of its preconditions is pending, and until the last pin has gone. Calls need that memory's lock unless
/// they say otherwise, and those with a `Propagation` may end the object's life.
class Instance final : private Allocator::Block {
 public:
  /// `external` is the client's buffer, if the instance wraps one.
  Instance(InstanceId id, std::string_view name, MemoryState& store, Placement&& placement,
           std::optional<std::byte*> external);
  ~Instance();

  // A pin does for these as well as the lock.
  InstanceId id() const { return id_; }
  MemoryId memory() const;
  const Placement& placement() const { return placement_; }
  std::string describe() const;
  /// `field` is from the placement, and the instance has its storage.
  FieldView view(const Field& field) const;
  /// On a GPU, the addresses here and in the views only stand for offsets into the buffer.
  std::span<std::byte> storage() const;
  Device* device() const;  ///< Null in a system memory.
  /// Throws `DeviceError` if the driver refused it.
  const DeviceBuffer& device_buffer() const;

  /// Takes the launch's requests, and asks for storage after its precondition. Called once, by the creator.
  void submit(const Launch& launch, Propagation& propagation);
  // Each has the contract of the public call.
  Event ready() const { return ready_; }
  void destroy(Event after, Propagation& propagation);
  FieldView checked_view(Field field, std::size_t alignment) const;
  /// These two throw `UsageError`. The second also if it has no storage.
  const Field& checked_field(FieldID id, std::optional<std::size_t> value_bytes,
                             NumberType value_type = NumberType::NONE) const;
  void check_is_on_device() const;

  bool is_destroyed() const { return state_ == State::DESTROYED; }
  bool has_storage() const { return state_ == State::ALLOCATED; }
  bool is_waiting() const { return state_ == State::GATED || state_ == State::PROMISED; }
  std::string describe_lack_of_storage() const;
  std::string describe_wait() const;
  /// Keeps the storage, which it must have, even past the instance's destruction.
  void pin() { holds_.fetch_add(1, std::memory_order_relaxed); }
  /// Called without the lock.
  void unpin(Propagation& propagation);

  /// As things are planned, a promised instance is not `ready` before `needed` has triggered.
  struct Reliance {
    EventId ready;
    EventId needed;
  };
  static void list_reliances(const MemoryState& store, std::vector<Reliance>& reliances);
  /// The part of `Memories::fail_circular_promises` for one memory.
  static std::size_t fail_circular_promises(MemoryState& store,
                                            const std::function<bool(EventId, EventId)>& depends,
                                            Propagation& propagation);
  /// Settles its requests with the state that it is in.
  void answer_for_shutdown();

 private:
  enum class State { GATED, PROMISED, ALLOCATED, FAILED, DESTROYED };
  enum class Fate { KEEP, DESTROY_LATER, DESTROY_WHEN_POSSIBLE };

  /// Calls a member, with the memory locked, when a precondition fires.
  struct Precondition final : Waiter {
    using Handler = void (Instance::*)(bool poisoned, Propagation& propagation);
    Precondition(Instance& owner, Handler on_fired) : instance(owner), handler(on_fired) {}
    void fired(bool poisoned, Propagation& propagation) override;
    /// The same, with the memory locked already.
    void handle(bool poisoned, Propagation& propagation) const;
    EventId holds_up() const override { return this == &instance.creation_ ? instance.ready_ : Event(); }

    Instance& instance;
    const Handler handler;
  };

  void allocate(bool poisoned, Propagation& propagation);
  void release(bool poisoned, Propagation& propagation);
  void keep(Propagation& propagation);
  void become_ready(Propagation& propagation);
  void fail(InstanceReport::Status::Result result, std::string_view cause, Propagation& propagation);
  void destroy_if_due();
  void erase_self(bool has_room);
  static void serve_promises(MemoryState& store, Propagation& propagation);
  void ensure_ready_event(EventThread& thread);

  const InstanceId id_;
  const ByteArray name_;
  MemoryState& store_;
  const Placement placement_;
  const std::optional<std::byte*> external_;
  State state_ = State::GATED;
  Fate fate_ = Fate::KEEP;
  std::atomic<std::uint32_t> holds_{1};  // One for each pin, and one until it is destroyed.
  Event ready_;                          // None if it was allocated within the creating call.
  Event destroy_after_;
  std::optional<Event> retry_after_;  // A new request that came before the news of the last one's poison.
  Join* unfired_ = nullptr;           // What stands behind `ready_`, until it has been fired.
  std::unique_ptr<InstanceReport> report_;
  std::unique_ptr<DeviceBuffer> device_buffer_;
  Precondition creation_{*this, &Instance::allocate};
  Precondition destruction_{*this, &Instance::release};
};

}  // namespace debrief::detail
