#include "cluster/remote_read_limiter.h"
#include "scheduler/scheduler.h"

namespace debrief::detail {

/// Runs one transfer, and then goes to the next that is waiting.
class RemoteReadLimiter::Pass final : public Job {
 public:
  Pass(RemoteReadLimiter& read_limiter, Job& holder)
      : Job(holder.rank), read_limiter_(read_limiter), holder_(&holder) {}

  void run(SchedulerThread& thread) noexcept override {
    holder_->run(thread);
    {
      const std::lock_guard lock(read_limiter_.mutex_);
      holder_ = read_limiter_.waiting_.pop();
      if (holder_ == nullptr) --read_limiter_.passes_;
    }
    if (holder_ == nullptr) return delete this;
    rank = holder_->rank;
    thread.scheduler.processors.channels().post(*this, thread);
  }

 private:
  RemoteReadLimiter& read_limiter_;
  Job* holder_;
};

void RemoteReadLimiter::post(Job& job, SchedulerThread& sender) {
  constexpr int most_passes = 16;
  {
    const std::lock_guard lock(mutex_);
    if (passes_ == most_passes) return waiting_.push(job);
    ++passes_;
  }
  sender.scheduler.processors.channels().post(*std::make_unique<Pass>(*this, job).release(), sender);
}

}  // namespace debrief::detail
