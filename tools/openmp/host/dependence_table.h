// Turns the `depend` clauses of sibling tasks into edges. A runtime reports only those to tasks that have not
// finished.
#pragma once

#include <unordered_map>

#include "host/milestone.h"

namespace debrief::openmp {

struct Dependence {
  /// Consecutive tasks of one type do not follow each other, unless it is `OUT`. Those of `MUTEX` take turns.
  enum Type : std::uint8_t { OUT, MUTEX, SET, IN };

  const void* address;  ///< Null, with `OUT`, stands for all memory.
  Type type;
};

using Dependences = boost::container::small_vector<Dependence, 8>;

/// What a task's dependences come to.
struct Predecessors {
  FewMilestones all;
  /// For each `MUTEX` dependence, the completion of whichever task had the last turn. They are among `all`
  /// too. The task is to make itself that one when it completes.
  std::vector<Ref<Milestone>> turns;
};

/// Only the parent of the tasks uses it. Its members throw `std::bad_alloc`.
class DependenceTable {
 public:
  /// Past this many addresses, it forgets half of those whose tasks are complete: the half that completed
  /// first.
  static constexpr std::size_t most_addresses = std::size_t{1} << 18U;

  /// Enters a new task. It reorders `dependences`.
  void add(const Ref<Milestone>& task, Dependences& dependences, Predecessors& predecessors, Linker& linker);
  /// What a `taskwait` with these dependences waits for. It forgets those tasks, as later ones follow the
  /// wait.
  Milestones take_awaited(const Dependences& dependences);
  bool has_forgotten() const { return has_forgotten_; }

 private:
  struct Entry {
    Dependence::Type type = Dependence::OUT;
    /// The latest tasks, which all have that type.
    boost::container::small_vector<Ref<Milestone>, 1> current{};
    Ref<Milestone> previous{};  // What those follow.
    Ref<Milestone> turn{};
  };

  void add_one(const Ref<Milestone>& task, Dependence dependence, Predecessors& predecessors, Linker& linker);
  template <class List>
  void add_everything_to(List& milestones) const;
  static void fold_complete_tasks(Entry& entry, Linker& linker);
  void forget_oldest();

  std::unordered_map<const void*, Entry> entries_;
  Ref<Milestone> writer_of_all_memory_;
  std::size_t size_limit_ = most_addresses;
  bool has_forgotten_ = false;
};

}  // namespace debrief::openmp
