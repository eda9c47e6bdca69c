#include "graph/shares.h"

namespace debrief::analysis {

bool Shares::Phase::is_serial() const {
  // A thread that does nothing can still be held up, as by a page fault.
  const double longest_empty_share = std::max(100'000.0, longest / 500);
  const double others = work - longest;
  return others <= std::min(longest / 50, longest_empty_share * static_cast<double>(threads - 1));
}

Shares::Shares(const detail::MomentGraph& graph) : profile_(graph.profile()) {
  if (std::ranges::none_of(profile_.kinds, &Kind::is_share)) return;
  const auto is_share = [this](Index row) { return profile_.kinds[profile_.operations[row].kind].is_share; };
  std::vector<bool> launches(profile_.operations.size());
  for (Index row = 0; row < launches.size(); ++row) {
    const detail::Actor creator = graph.tables().origins[row].creator;
    if (graph.is_operation(creator) && !is_share(row)) launches[creator] = true;
  }
  for (Index row = 0; row < launches.size(); ++row) {
    const Operation& operation = profile_.operations[row];
    if (!operation.is_work()) continue;
    const OffCpuTime* off_cpu = profile_.off_cpu_time_of(row);
    const auto work = static_cast<double>((profile_.running_time(row).value_or(Duration()) -
                                           (off_cpu != nullptr ? off_cpu->preempted : Duration()))
                                              .count());
    all_work_ += work;
    if (!is_share(row)) continue;
    Phase& phase = phases_[key_of(operation)];
    ++phase.threads;
    if (work >= phase.longest) phase.longest_share = row;
    phase.longest = std::max(phase.longest, work);
    phase.work += work;
    phase.work_of_launchers += launches[row] ? work : 0;
    phase.launches = phase.launches || launches[row];
  }
}

// Of a team of one, nobody can tell whether more threads would have shared its work.
bool Shares::divide_much_work() const {
  double divided = 0;
  for (const auto& [key, phase] : phases_) {
    if (phase.threads == 1 || !phase.is_serial()) divided += phase.work - phase.work_of_launchers;
  }
  return 10 * divided > all_work_;
}

}  // namespace debrief::analysis
