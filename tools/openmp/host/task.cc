#include "host/task.h"

namespace debrief::openmp {

Family::Family(Ref<Join> scope, std::shared_ptr<const Subscription> requests)
    : request_scope(std::move(requests)) {
  levels_.push_back({std::move(scope)});
}

const Ref<Join>& Family::batch(Linker& linker) {
  Level& level = levels_.back();
  if (!level.batch) level.batch = make_ref<Join>(linker.new_id(), level.scope, nullptr);
  return level.batch;
}

Conjunction Family::end_batches(Linker& linker) {
  FewMilestones batches;
  for (const Level& level : levels_) {
    if (level.batch) batches.push_back(level.batch);
  }
  for (Level& level : levels_) level.batch.reset();
  dependences_.reset();  // Later children follow the wait, and so all the earlier ones.
  return conjoin(batches, linker);
}

void Family::begin_group(Linker& linker) {
  std::shared_ptr<UnstartedTasks> unstarted =
      scope().unstarted ? std::make_shared<UnstartedTasks>() : nullptr;
  levels_.push_back({make_ref<Join>(linker.new_id(), nullptr, std::move(unstarted))});
}

Ref<Join> Family::end_group(Linker& linker) {
  if (levels_.size() == 1) return nullptr;
  Level level = std::move(levels_.back());
  levels_.pop_back();
  if (level.batch && level.batch->has_inputs()) hand_over(level, linker);
  return level.scope;
}

void Family::hand_over(Level& level, Linker& linker) {
  if (level.batch) level.scope->add_input(level.batch->id(), linker);
  level.batch.reset();
}

void Family::hand_over(Linker& linker) {
  for (Level& level : levels_) hand_over(level, linker);
  dependences_.reset();
}

// The barrier has also waited for the tasks of any taskgroup that is open around it.
void Family::pass_barrier(Ref<Join> next, Linker& linker) {
  const Ref<Join> passed = std::exchange(levels_.front().scope, std::move(next));
  for (Level& group : std::span(levels_.data(), levels_.size()).subspan(1)) {
    if (!group.scope->has_inputs()) continue;
    passed->add_input(group.scope->id(), linker);
    group.scope = make_ref<Join>(linker.new_id(), nullptr, group.scope->unstarted);
  }
}

void UnstartedTasks::add(const Ref<Task>& task) {
  const hosting::MutexLock lock(mutex_);
  tasks_.emplace(task.get(), task);
}

void UnstartedTasks::remove(const Task& task) {
  const hosting::MutexLock lock(mutex_);
  tasks_.erase(&task);
}

std::unordered_map<const Task*, Ref<Task>> UnstartedTasks::take_all() {
  const hosting::MutexLock lock(mutex_);
  return std::exchange(tasks_, {});
}

Ref<Join> Team::phase(std::uint64_t number, Linker& linker) {
  const hosting::MutexLock lock(mutex_);
  if (!latest_ || latest_number_ < number) {
    latest_ = make_ref<Join>(linker.new_id(), nullptr, unstarted);
    latest_number_ = number;
  }
  return latest_;
}

Ref<Join> Team::last_phase() {
  const hosting::MutexLock lock(mutex_);
  return latest_;
}

}  // namespace debrief::openmp
