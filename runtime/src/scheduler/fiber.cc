#include "scheduler/fiber.h"

#include <cxxabi.h>

#include <utility>

#include "base/sanitizers.h"

namespace debrief::detail {

namespace context = boost::context::detail;

// NOLINTNEXTLINE(modernize-use-equals-default): the body is empty only without the sanitizer.
Fiber::Fiber() { DEBRIEF_WITH_TSAN(sanitizer_.state = __tsan_get_current_fiber()); }

Fiber::Fiber(std::size_t stack_bytes, void (*entry)(void*), void* argument)
    : stack_(stack_bytes, Mapping::STACK),
      entry_(entry),
      argument_(argument),
      context_(context::make_fcontext(stack_.bytes().data() + stack_bytes, stack_bytes, start)),
      sanitizer_{stack_.bytes().data(), stack_bytes} {
  DEBRIEF_WITH_TSAN(sanitizer_.state = __tsan_create_fiber(0));
}

// NOLINTNEXTLINE(modernize-use-equals-default)
Fiber::~Fiber() {
  // Only the few frames of a worker's loop are left, at the top. Clearing the whole stack would write a
  // megabyte of the sanitizer's shadow memory for each.
  [[maybe_unused]] const auto top =
      stack_.bytes().last(std::min<std::size_t>(stack_.bytes().size(), 32 << 10));
  DEBRIEF_WITH_ASAN(__asan_unpoison_memory_region(top.data(), top.size()));
  DEBRIEF_WITH_TSAN(if (entry_ != nullptr) __tsan_destroy_fiber(sanitizer_.state));
}

void Fiber::switch_to(Fiber& next) {
  // Swap the thread's exception state. A task may wait inside a catch block or while unwinding, and the next
  // fiber must not inherit its exceptions.
  exceptions_ = std::exchange(*reinterpret_cast<Exceptions*>(abi::__cxa_get_globals()), next.exceptions_);
  next.previous_ = this;
  DEBRIEF_WITH_ASAN(__sanitizer_start_switch_fiber(&sanitizer_.state, next.sanitizer_.stack_bottom,
                                                   next.sanitizer_.stack_size));
  DEBRIEF_WITH_TSAN(__tsan_switch_to_fiber(next.sanitizer_.state, 0));
  arrive(context::jump_fcontext(next.context_, &next).fctx);
}

void Fiber::start(context::transfer_t transfer) {
  Fiber& self = *static_cast<Fiber*>(transfer.data);
  self.arrive(transfer.fctx);
  self.entry_(self.argument_);
}

void Fiber::arrive(context::fcontext_t origin) {
  DEBRIEF_WITH_ASAN(__sanitizer_finish_switch_fiber(sanitizer_.state, &previous_->sanitizer_.stack_bottom,
                                                    &previous_->sanitizer_.stack_size));
  previous_->context_ = origin;
}

}  // namespace debrief::detail
