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

/// The state behind a `RegionInstance`. Its memory owns it, and erases it once it has been destroyed and the
/// last pin has gone. It is never destroyed while one of its preconditions is pending.
///
/// The caller must hold the memory's mutex unless a method says otherwise. The compiler cannot check that,
/// since `MemoryState` is incomplete here. A method that takes a `Propagation` may delete the object.
class Instance final : private Allocator::Block {
 public:
  /// `external` is the client's buffer, if the instance wraps one.
  Instance(InstanceId id, std::string_view name, MemoryState& store, Placement&& placement,
           std::optional<std::byte*> external);
  ~Instance();

  // The calls in this group need either the lock or a pin.
  InstanceId id() const { return id_; }
  MemoryId memory() const;
  const Placement& placement() const { return placement_; }
  std::string describe() const;
  /// `field` must come from the placement, and the instance must have its storage.
  FieldView view(const Field& field) const;
  /// On a GPU, these addresses and those in views must not be dereferenced. They encode offsets into the
  /// device buffer.
  std::span<std::byte> storage() const;
  Device* device() const;           ///< Null in a system memory.
  bool is_in_pinned_pages() const;  ///< See `MemoryState::page_lock`.
  /// Throws `DeviceError` if the driver refused to create the buffer.
  const DeviceBuffer& device_buffer() const;

  /// Takes the launch's requests, and asks for storage after its precondition. Called once, by the creator.
  void submit(const Launch& launch, Propagation& propagation);
  // These implement `RegionInstance::ready`, `RegionInstance::destroy` and the creation of an accessor.
  Event ready() const { return ready_; }
  void destroy(Event after, Propagation& propagation);
  FieldView checked_view(Field field, std::size_t alignment) const;
  /// Throws `UsageError` if there is no such field, or its values have another size or type.
  const Field& checked_field(FieldID id, std::optional<std::size_t> value_bytes,
                             NumberType value_type = NumberType::NONE) const;
  /// Throws `UsageError` unless the instance is on a GPU and has its storage.
  void check_is_on_device() const;

  bool is_destroyed() const { return state_ == State::DESTROYED; }
  bool has_storage() const { return state_ == State::ALLOCATED; }
  bool is_waiting() const { return state_ == State::AWAITING_PRECONDITION || state_ == State::PROMISED; }
  std::string describe_lack_of_storage() const;
  std::string describe_wait() const;
  /// Keeps the storage until `unpin`, even if the instance is destroyed. It must have its storage.
  void pin() { holds_.fetch_add(1, std::memory_order_relaxed); }
  /// Call this without the lock. It takes the lock to erase a destroyed instance after the last pin.
  void unpin(Propagation& propagation);

  /// Under the current plan, a promised instance's `ready` event cannot trigger before `needed` does.
  struct Reliance {
    EventId ready;
    EventId needed;
  };
  static void list_reliances(const MemoryState& store, std::vector<Reliance>& reliances);
  /// The part of `Memories::fail_circular_promises` for one memory.
  static std::size_t fail_circular_promises(MemoryState& store,
                                            const std::function<bool(EventId, EventId)>& depends,
                                            Propagation& propagation);
  /// Answers the instance's open requests with its current state.
  void answer_for_shutdown();

 private:
  enum class State { AWAITING_PRECONDITION, PROMISED, ALLOCATED, FAILED, DESTROYED };
  /// How far a request to destroy the instance has got.
  enum class Fate {
    KEEP,                  // There is no request.
    DESTROY_LATER,         // The request is waiting for `destroy_after_`.
    DESTROY_WHEN_POSSIBLE  // It takes effect as soon as the allocation has succeeded or failed.
  };

  /// Waits for the precondition of the creation or the destruction, then calls `handler` under the lock.
  struct Precondition final : Waiter {
    using Handler = void (Instance::*)(bool poisoned, Propagation& propagation);
    Precondition(Instance& owner, Handler on_fired) : instance(owner), handler(on_fired) {}
    void fired(bool poisoned, Propagation& propagation) override;
    /// Calls the handler, and then serves the memory's promises. The caller holds the lock.
    /// `cause` is as for `serve_promises`.
    void handle(bool poisoned, Propagation& propagation, EventId cause = {}) const;
    EventId holds_up() const override { return this == &instance.creation_ ? instance.ready_ : Event(); }

    Instance& instance;
    const Handler handler;
  };

  void allocate(bool poisoned, Propagation& propagation);
  void release(bool poisoned, Propagation& propagation);
  /// Withdraws a destruction whose precondition was poisoned, and fails the instances that needed its room.
  void keep(Propagation& propagation);
  void become_ready(Propagation& propagation);
  /// `poisoned` is the event whose poison is to blame, if any.
  void fail(InstanceReport::Status::Result result, std::string_view cause, Propagation& propagation,
            EventId poisoned = {});
  void destroy_if_due();
  void erase_self(bool has_room);
  /// Gives storage to every promised instance that can have it now. A recording says that they waited for
  /// `cause`, or with none, for the call that this thread is in.
  static void serve_promises(MemoryState& store, Propagation& propagation, EventId cause);
  void ensure_ready_event(EventThread& thread);

  const InstanceId id_;
  const ByteArray name_;
  MemoryState& store_;
  const Placement placement_;
  const std::optional<std::byte*> external_;
  State state_ = State::AWAITING_PRECONDITION;
  Fate fate_ = Fate::KEEP;
  std::atomic<std::uint32_t> holds_{1};  // One for each pin, and one until it is destroyed.
  Event ready_;  // If it was allocated within the creating call: none or, when recorded, its precondition.
  Event create_after_;
  Event destroy_after_;
  // The precondition of a second `destroy`, made after `destroy_after_` was poisoned but before
  // `destruction_` was told.
  std::optional<Event> retry_after_;
  Join* unfired_ = nullptr;  // The producer of `ready_`, until it has been fired.
  std::unique_ptr<InstanceReport> report_;
  std::unique_ptr<DeviceBuffer> device_buffer_;
  Precondition creation_{*this, &Instance::allocate};
  Precondition destruction_{*this, &Instance::release};
};

}  // namespace debrief::detail
