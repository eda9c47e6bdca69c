#include "soak/book.h"

#include <fmt/format.h>

#include <algorithm>

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

void require(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "debrief-soak: expected {}\n", what);
  std::abort();
}

namespace {

/// Those that were not reached are passed over.
bool are_in_order(std::initializer_list<Timestamp> times) {
  Timestamp latest = INVALID_TIMESTAMP;
  return std::ranges::all_of(times, [&](Timestamp time) {
    return time == INVALID_TIMESTAMP || std::exchange(latest, time) <= time;
  });
}

void check_times(const OperationTimeline& times, const OperationEventWaits& waits) {
  require(are_in_order(
              {times.create_time, times.ready_time, times.start_time, times.end_time, times.complete_time}),
          "a timeline in order");
  for (const auto& wait : waits.intervals) {
    require(are_in_order(
                {times.start_time, wait.wait_start, wait.wait_ready, wait.wait_end, times.complete_time}),
            "a wait in order, within its task");
  }
}

void check_answer(const Entry& entry, bool was_cut_short) {
  const Entry::Answer& answer = entry.answer;
  // Shutdown answers for instances first, and what it then cancels can still make room.
  if (answer.was_waiting) return require(was_cut_short, "no instance to be left waiting");
  require(answer.has_succeeded != entry.is_poisoned(), "a status that agrees with the event");
  if (answer.has_succeeded) require(answer.proof == entry.proof, "the right data");
  if (!entry.is_operation) return;
  require(answer.finish_event == entry.event, "the finish event of the launch");
  require(!answer.has_succeeded || answer.timeline.is_valid(), "a whole timeline");
  const Entry* before = entry.precondition;
  if (before != nullptr && before->is_poisoned())
    return require(answer.timeline.start_time == INVALID_TIMESTAMP, "no start after poison");
  if (before != nullptr && before->answer.count != 0 && before->is_operation) {
    require(are_in_order({before->answer.timeline.complete_time, answer.timeline.ready_time}),
            "nothing to be ready before its precondition");
  }
  if (entry.error_code && !entry.was_cancelled && !was_cut_short)
    require(answer.error_code == entry.error_code, "the code of the fault");
}

void check_state(const Entry& entry, bool was_cut_short) {
  require(entry.event.state() != EventState::PENDING, "every event to have fired");
  const bool must_fail = entry.error_code || entry.was_cancelled ||
                         (entry.precondition != nullptr && entry.precondition->is_poisoned()) ||
                         std::ranges::any_of(entry.inputs, &Entry::is_poisoned);
  if (entry.is_poisoned()) {
    require(must_fail || entry.may_lack_room || was_cut_short, "poison to have a cause");
  } else {
    require(!must_fail, "a failure to poison what follows it");
  }
}

}  // namespace

Entry& Book::add() {
  Entry& entry = entries_.at(size_);
  entry.position = size_++;
  return entry;
}

void Book::note(const ProfilingResponse& response) {
  Entry::Answer& answer = entries_.at(response.user_data<std::size_t>()).answer;
  require(++answer.count == 1, "no second answer");
  if (const auto instance = response.get<InstanceStatus>()) {
    const InstanceTimeline times = response.get<InstanceTimeline>().value_or(InstanceTimeline());
    require(are_in_order({times.create_time, times.ready_time, times.delete_time}),
            "an instance's times in order");
    answer.has_succeeded = instance->result == InstanceStatus::DESTROYED_SUCCESSFULLY ||
                           instance->result == InstanceStatus::ALLOCATED;
    answer.was_waiting = instance->result == InstanceStatus::AWAITING_ALLOCATION;
    return;
  }
  const auto status = response.get<OperationStatus>();
  require(status.has_value(), "a status");
  answer.has_succeeded = status->succeeded();
  answer.error_code = status->error_code;
  answer.finish_event = response.get<OperationFinishEvent>().value_or(OperationFinishEvent()).finish_event;
  answer.timeline = response.get<OperationTimeline>().value_or(OperationTimeline());
  if (const auto numbers = response.get<OperationNamedNumbers>()) answer.proof = numbers->find("proof");
  check_times(answer.timeline, response.get<OperationEventWaits>().value_or(OperationEventWaits()));
}

Book::Outcome Book::close(NodeId node, bool was_cut_short) {
  Outcome outcome;
  for (Entry& entry : entries()) {
    require(entry.answer.count == 0 || (entry.is_launched && entry.is_asked),
            "no answer that was not asked for");
    if (!entry.is_launched) continue;
    outcome.unanswered += entry.is_asked && entry.answer.count == 0 ? 1 : 0;
    // Another node cannot be asked after shutdown. A merge can have such an event too: that of its last
    // input.
    if (was_cut_short && entry.event.exists() && entry.event.node() != node) {
      entry.event = {};
      continue;
    }
    check_state(entry, was_cut_short);
    if (entry.answer.count != 0) check_answer(entry, was_cut_short);
    outcome.poisoned += entry.is_poisoned() ? 1 : 0;
  }
  for (Entry& entry : entries()) {
    std::destroy_at(&entry);
    std::construct_at(&entry);
  }
  size_ = 0;
  return outcome;
}
