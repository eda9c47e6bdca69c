#pragma once

#include <mutex>

#include "core/mapping.h"
#include "events/waiter.h"
#include "memory/allocator.h"
#include "memory/instance_report.h"
#include "memory/placement.h"

namespace debrief::detail {

class Join;
struct ThreadState;

/// What a memory handle names.
struct Store {
  Store(MemoryId memory, std::size_t capacity)
      : id(memory), pages(capacity, Mapping::DATA), allocator(capacity) {}

  const MemoryId id;
  const Mapping pages;
  std::mutex mutex;  ///< Guards the allocator, and the state of every instance in this memory.
  Allocator allocator;
};

/// What an instance handle names. The node's table keeps it until it has been destroyed, which cannot happen
/// while one of its preconditions is pending. Thread-safe.
class Instance final : private Allocator::Block {
 public:
  /// `external` is the client's buffer, if the instance wraps one.
  Instance(InstanceId id, std::string_view name, Store& store, Placement placement,
           std::optional<std::byte*> external);

  InstanceId id() const { return id_; }
  MemoryId memory() const { return store_.id; }
  const Placement& placement() const { return placement_; }

  /// Takes the launch's requests, and asks for storage after its precondition. Called once, by the creator.
  void submit(const Launch& launch);
  // Each has the contract of the public call.
  Event ready() const;
  void destroy(Event after, ThreadState& thread);
  FieldView view(Field field, std::size_t alignment) const;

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

    Instance& instance;
    const Handler handler;
  };

  // These are called with the memory locked. Those with a `Propagation` may end the object's life.
  void allocate(bool poisoned, Propagation& propagation);
  void release(bool poisoned, Propagation& propagation);
  void become_ready(Propagation& propagation);
  void fail(InstanceReport::Status::Result result, std::string_view cause, Propagation& propagation);
  void vanish_if_due(Propagation& propagation);
  static void serve_promises(Store& store, Propagation& propagation);
  void ensure_ready_event(ThreadState& thread);
  std::string describe() const;

  const InstanceId id_;
  const ByteArray name_;
  Store& store_;
  const Placement placement_;
  const std::optional<std::byte*> external_;
  State state_ = State::GATED;
  Fate fate_ = Fate::KEEP;
  Event ready_;              // None if it was allocated within the creating call.
  Join* unfired_ = nullptr;  // What stands behind `ready_`, until it has been fired.
  std::unique_ptr<InstanceReport> report_;
  Precondition creation_{*this, &Instance::allocate};
  Precondition destruction_{*this, &Instance::release};
};

}  // namespace debrief::detail
