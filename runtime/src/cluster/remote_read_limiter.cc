#include "cluster/remote_read_limiter.h"

#include "scheduler/scheduler.h"

namespace debrief::detail {

/// The right to run one transfer. It then passes to the next waiting transfer, or deletes itself if there is
/// none.
class RemoteReadLimiter::Permit final : public Job {
 public:
  Permit(RemoteReadLimiter& read_limiter, Job& transfer)
      : Job(transfer.rank), read_limiter_(read_limiter), transfer_(&transfer) {}

  void run(SchedulerThread& thread) noexcept override {
    transfer_->run(thread);
    {
      const MutexLock lock(read_limiter_.mutex_);
      transfer_ = read_limiter_.waiting_.pop();
      if (transfer_ == nullptr) --read_limiter_.permits_;
    }
    if (transfer_ == nullptr) return delete this;
    rank = transfer_->rank;
    thread.scheduler.processors.channels().post(*this, thread);
  }

 private:
  RemoteReadLimiter& read_limiter_;
  Job* transfer_;
};

void RemoteReadLimiter::post(Job& job, SchedulerThread& sender) {
  constexpr int most_permits = 16;
  {
    const MutexLock lock(mutex_);
    if (permits_ == most_permits) return waiting_.push(job);
    ++permits_;
  }
  sender.scheduler.processors.channels().post(*std::make_unique<Permit>(*this, job).release(), sender);
}

}  // namespace debrief::detail
