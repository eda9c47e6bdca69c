#include <debrief/profiling/host/block_pool.h>

#include "process_state.h"

namespace debrief::hosting {

bool BlockPool::take(Batch& batch) {
  const MutexLock lock(detail::process_locks.spare_blocks);
  if (batch_count_ == 0) return false;
  batch = batches_[--batch_count_];
  return true;
}

bool BlockPool::give(const Batch& batch) {
  const MutexLock lock(detail::process_locks.spare_blocks);
  if (batch_count_ == batches_.size()) return false;
  batches_[batch_count_++] = batch;
  return true;
}

}  // namespace debrief::hosting
