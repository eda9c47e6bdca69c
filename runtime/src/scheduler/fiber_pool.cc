#include "scheduler/fiber_pool.h"

#include <utility>

namespace debrief::detail {
namespace {
constexpr std::size_t spares_kept = 32;
}

FiberPool::FiberPool(std::size_t stack_bytes, void (*loop)(void*), void* argument)
    : stack_bytes_(stack_bytes),
      loop_(loop),
      argument_(argument),
      running_(std::make_unique<Fiber>(stack_bytes, loop, argument)) {
  spares_.reserve(spares_kept);
}

void FiberPool::enter() {
  Fiber native;
  native_ = &native;
  native.switch_to(*running_);
  native_ = nullptr;
}

void FiberPool::leave() { running_->switch_to(*native_); }

void FiberPool::reserve() {
  if (spares_.empty()) spares_.push_back(std::make_unique<Fiber>(stack_bytes_, loop_, argument_));
}

void FiberPool::suspend(std::unique_ptr<Fiber>& suspended) {
  ++suspended_count_;
  suspended = std::exchange(running_, std::move(spares_.back()));
  spares_.pop_back();
  suspended->switch_to(*running_);
}

void FiberPool::resume(std::unique_ptr<Fiber> suspended) {
  --suspended_count_;
  if (spares_.size() == spares_kept) spares_.pop_back();
  running_.swap(suspended);
  spares_.emplace_back(std::move(suspended))->switch_to(*running_);
}

}  // namespace debrief::detail
