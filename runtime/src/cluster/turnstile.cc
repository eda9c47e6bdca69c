#include "cluster/cluster.h"
#include "cluster/remote.h"
#include "core/node.h"

namespace debrief::detail {

/// Runs one transfer, and then goes to the next that is waiting.
class Turnstile::Pass final : public Job {
 public:
  Pass(Turnstile& turnstile, Job& holder) : Job(holder.rank), turnstile_(turnstile), holder_(&holder) {}

  void run(ThreadState& thread) noexcept override {
    holder_->run(thread);
    {
      const std::lock_guard lock(turnstile_.mutex_);
      holder_ = turnstile_.waiting_.pop();
      if (holder_ == nullptr) --turnstile_.passes_;
    }
    if (holder_ == nullptr) return delete this;
    rank = holder_->rank;
    thread.node.processors.channels().post(*this, thread);
  }

 private:
  Turnstile& turnstile_;
  Job* holder_;
};

void Turnstile::post(Job& job, ThreadState& sender) {
  constexpr int most_passes = 16;
  {
    const std::lock_guard lock(mutex_);
    if (passes_ == most_passes) return waiting_.push(job);
    ++passes_;
  }
  sender.node.processors.channels().post(*std::make_unique<Pass>(*this, job).release(), sender);
}

Destination& remote::way_to_channels(const Node& node) { return node.cluster->turnstile; }

}  // namespace debrief::detail
