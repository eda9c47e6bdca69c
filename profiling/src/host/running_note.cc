#include <debrief/profiling/host/running_note.h>

#include "host/host_recording.h"

namespace debrief::hosting {

void RunningNote::begin(Host& host, const Facts& facts) {
  if (!host.is_recording()) return;
  facts_ = facts;
  recorder_ = &host.recording_->recorder();
  recorder_->add(*this);
}

void RunningNote::end() { recorder_->remove(*this); }

RunningOperation RunningNote::describe() const {
  constexpr std::size_t longest_name = 1024;
  RunningOperation operation{.callback = facts_.callback,
                             .name = kept_name(facts_.name, longest_name),
                             .processor = facts_.lane,
                             .launch = {.placement = facts_.placement, .priority = facts_.priority},
                             .creator = facts_.id,
                             .create_time = facts_.start_time,
                             .ready_time = facts_.start_time,
                             .start_time = facts_.start_time,
                             .blocked_since = blocked_since_.load(std::memory_order_relaxed),
                             .kind = facts_.kind};
  if (const OperationRecord* record = facts_.record) {
    operation.event = facts_.id;
    operation.launch = record->label.launch(facts_.placement, facts_.priority);
    operation.tags = record->label.tags();
    operation.creator = record->creator;
    operation.precondition = record->precondition;
    operation.create_time = record->create_time;
    operation.ready_time = record->ready_time;
  }
  return operation;
}

}  // namespace debrief::hosting
