#include "host/dependence_table.h"

#include <algorithm>

namespace debrief::openmp {
namespace {

bool is_on_all_memory(Dependence dependence) {
  return dependence.address == nullptr && dependence.type == Dependence::OUT;
}

template <class List>
void remove_repeats(List& milestones) {
  std::sort(milestones.begin(), milestones.end());
  milestones.erase(std::unique(milestones.begin(), milestones.end()), milestones.end());
}

}  // namespace

void DependenceTable::add(const Ref<Milestone>& task, Dependences& dependences, Predecessors& predecessors,
                          Linker& linker) {
  if (std::ranges::any_of(dependences, is_on_all_memory)) {
    add_everything_to(predecessors.all);
    entries_.clear();
    writer_of_all_memory_ = task;
  } else {
    if (entries_.size() >= size_limit_) forget_oldest();
    // Where a task names an address twice, the strongest dependence counts.
    std::ranges::sort(dependences, {}, &Dependence::type);
    for (const Dependence dependence : dependences) add_one(task, dependence, predecessors, linker);
  }
  remove_repeats(predecessors.all);
}

void DependenceTable::add_one(const Ref<Milestone>& task, Dependence dependence, Predecessors& predecessors,
                              Linker& linker) {
  constexpr std::size_t many = 1024;
  Entry& entry = entries_[dependence.address];
  if (!entry.current.empty() && entry.current.back() == task) return;
  if (entry.current.empty() || dependence.type == Dependence::OUT || dependence.type != entry.type) {
    entry.previous = entry.current.empty() ? writer_of_all_memory_ : nullptr;
    if (dependence.type == Dependence::OUT) {  // No other task will follow the same ones.
      predecessors.all.reserve(predecessors.all.size() + entry.current.size());
      std::ranges::move(entry.current, std::back_inserter(predecessors.all));
    } else if (entry.current.size() > 1) {
      entry.previous =
          make_ref<MilestoneSet>(linker.new_id(), Milestones(entry.current.begin(), entry.current.end()));
    } else if (!entry.current.empty()) {
      entry.previous = std::move(entry.current.front());
    }
    entry.current.clear();
    entry.type = dependence.type;
    entry.turn = dependence.type == Dependence::MUTEX ? make_ref<Milestone>() : nullptr;
  }
  if (entry.current.size() >= many && entry.current.size() == entry.current.capacity())
    fold_complete_tasks(entry, linker);
  entry.current.push_back(task);
  if (entry.previous) predecessors.all.push_back(entry.previous);
  if (!entry.turn) return;
  predecessors.all.push_back(entry.turn);
  predecessors.turns.push_back(entry.turn);
}

void DependenceTable::fold_complete_tasks(Entry& entry, Linker& linker) {
  // clang 14 cannot compile `std::ranges::partition`.
  const auto end = entry.current.end();
  const auto complete =
      std::partition(entry.current.begin(), end, [](const auto& task) { return !task->is_reached(); });
  if (2 * (end - complete) < std::ssize(entry.current)) return;  // It would soon be full again.
  const Conjunction all = conjoin(Milestones(complete, end), linker);
  const auto folded = make_ref<Milestone>(all.id);
  folded->reach(all.time);
  entry.current.erase(complete, end);
  entry.current.push_back(folded);
}

template <class List>
void DependenceTable::add_everything_to(List& milestones) const {
  if (writer_of_all_memory_) milestones.push_back(writer_of_all_memory_);
  for (const auto& [address, entry] : entries_)
    milestones.insert(milestones.end(), entry.current.begin(), entry.current.end());
}

Milestones DependenceTable::take_awaited(const Dependences& dependences) {
  Milestones awaited;
  for (const Dependence dependence : dependences) {
    const auto found = entries_.find(dependence.address);
    if (is_on_all_memory(dependence)) {
      add_everything_to(awaited);
      entries_.clear();
    } else if (found == entries_.end()) {
      if (writer_of_all_memory_) awaited.push_back(writer_of_all_memory_);
    } else if (Entry& entry = found->second;
               dependence.type != Dependence::IN || entry.type != Dependence::IN) {
      awaited.insert(awaited.end(), entry.current.begin(), entry.current.end());
      entries_.erase(found);
    } else if (entry.previous) {
      awaited.push_back(std::move(entry.previous));
    }
  }
  remove_repeats(awaited);
  return awaited;
}

void DependenceTable::forget_oldest() {
  constexpr Timestamp incomplete = INT64_MAX;
  const auto completion = [](const Entry& entry) {
    Timestamp latest = INVALID_TIMESTAMP;
    for (const Ref<Milestone>& task : entry.current)
      latest = std::max(latest, task->is_reached() ? task->time() : incomplete);
    return latest;
  };
  std::vector<Timestamp> times;
  for (const auto& [address, entry] : entries_) {
    if (const Timestamp time = completion(entry); time != incomplete) times.push_back(time);
  }
  if (!times.empty()) {
    const auto middle = times.begin() + std::ssize(times) / 2;
    std::ranges::nth_element(times, middle);
    std::erase_if(entries_, [&](const auto& each) { return completion(each.second) <= *middle; });
    has_forgotten_ = true;
  }
  size_limit_ = std::max(most_addresses, entries_.size() * 3 / 2);
}

}  // namespace debrief::openmp
