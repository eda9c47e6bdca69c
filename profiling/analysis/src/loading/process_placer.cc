#include "loading/process_placer.h"

#include <algorithm>

namespace debrief::analysis {

namespace {

bool may_be_side_recorder(const RecordedProcess& process) {
  return process.identity != 0 && process.nodes == 1 &&
         (process.job == process.identity || !process.knows_dependencies);
}

}  // namespace

// Where a file does not tell its processes apart, they may be the same ones, and so they share their tracks.
Index ProcessPlacer::program_for(const RecordedProcess& process) {
  std::vector<Program>& programs = profile_.programs;
  const std::uint32_t nodes = std::clamp<std::uint32_t>(process.nodes, 1, UINT16_MAX);
  if (const auto known = programs_.find({process.identity, process.node, process.nodes});
      known != programs_.end())
    return known->second;
  const std::uint32_t first = programs.empty() ? 0 : programs.back().first_node + programs.back().nodes;
  if (programs.empty() || process.identity != 0) {
    if (first + nodes > UINT16_MAX + 1U)
      throw LimitError("a recording of so many processes cannot be analysed");
    programs.push_back({static_cast<NodeId>(first), nodes});
  }
  programs.back().nodes = std::max(programs.back().nodes, nodes);
  return static_cast<Index>(programs.size() - 1);
}

Source ProcessPlacer::begin_job(const RecordedProcess& process) {
  // A host may number its jobs as it numbers its events, so adding the job itself would make keys collide.
  constexpr EventKey scatter = 0x9e3779b97f4a7c15;
  const Timestamp zero = process.zero_time.time_since_epoch().count();
  const Duration offset = elapsed(first_zero_time_.value_or(zero), zero).value_or(Duration());
  first_zero_time_ = first_zero_time_.value_or(zero);
  Source source;
  source.key_offset = profile_.processes.empty() ? 0 : process.job * scatter;
  source.time_offset = std::clamp<Timestamp>(offset.count(), -longest_run, longest_run);
  return source;
}

Source ProcessPlacer::source_for(const RecordedProcess& process) {
  if (const auto job_node = job_nodes_.find(process.identity);
      may_be_side_recorder(process) && job_node != job_nodes_.end()) {
    const Source& main = place(job_node->second);
    Source source = begin_job(process);
    source.program = main.program;
    source.first_node = main.first_node;
    source.node = main.node;
    return source;
  }
  const auto same_job = sources_.lower_bound({process.job, 0});
  const bool knows_job = same_job != sources_.end() && same_job->first.first == process.job;
  Source source = knows_job ? same_job->second : begin_job(process);
  if (!knows_job) source.program = program_for(process);
  source.first_node = profile_.programs[source.program].first_node;
  source.node = static_cast<NodeId>(source.first_node + process.node);
  return source;
}

const Source& ProcessPlacer::place(const RecordedProcess& process) {
  if (const auto known = sources_.find({process.job, process.node}); known != sources_.end())
    return known->second;
  if (may_be_side_recorder(process)) with_side_recorder_.insert(process.identity);
  const bool has_side_recorder = with_side_recorder_.contains(process.identity);
  if (process.identity != 0 && process.nodes > 1) {
    const bool is_news = job_nodes_.try_emplace(process.identity, process).second;
    has_misplaced_ = has_misplaced_ || (is_news && has_side_recorder);
  }

  Source source = source_for(process);
  source.process = source.thread_owner = static_cast<Index>(profile_.processes.size());
  source.has_links = process.has_links;
  source.knows_dependencies = process.knows_dependencies;
  source.is_side_recorder = may_be_side_recorder(process);
  if (process.identity != 0) {
    programs_[{process.identity, process.node, process.nodes}] = source.program;
    const Source& first = first_sources_.try_emplace(process.identity, source).first->second;
    if (has_side_recorder) source.thread_owner = first.process;
    // Outside a job of several nodes they read one clock, which their calendar times would only blur.
    if (has_side_recorder && !job_nodes_.contains(process.identity)) source.time_offset = first.time_offset;
  }
  profile_.processes.push_back(process);
  profile_.places.push_back(static_cast<const ProcessPlace&>(source));
  profile_.one_in = std::max(profile_.one_in, process.one_in);
  return sources_[{process.job, process.node}] = source;
}

void ProcessPlacer::finish(const std::vector<RecordedProcess>& processes) {
  std::set<std::uint64_t> listed;
  for (const RecordedProcess& process : processes) {
    profile_.processes[place(process).process] = process;
    if (!may_be_side_recorder(process)) listed.insert(process.identity);
  }
  for (const RecordedProcess& process : processes) {
    if (may_be_side_recorder(process) && !listed.insert(process.identity).second)
      profile_.places[place(process).process].repeats_process = true;
  }
}

}  // namespace debrief::analysis
