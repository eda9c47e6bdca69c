#pragma once

#include <functional>

#include "core/thread_state.h"

namespace debrief::detail {

/// Has a worker call `work`, which must not throw. Drain and shutdown wait for it. It allocates, so it is for
/// what seldom happens.
inline void post_chore(Destination& destination, ThreadState& sender,
                       std::function<void(ThreadState&)> work) {
  struct Chore final : Job {
    explicit Chore(std::function<void(ThreadState&)>&& its_work)
        : Job(rank_to_start(0)), work(std::move(its_work)) {}
    void run(ThreadState& thread) noexcept override {
      std::unique_ptr<Chore>(this)->work(thread);
      thread.tally.ended.add();
    }
    std::function<void(ThreadState&)> work;
  };
  sender.tally.begun.add();
  destination.post(*std::make_unique<Chore>(std::move(work)).release(), sender);
}

}  // namespace debrief::detail
