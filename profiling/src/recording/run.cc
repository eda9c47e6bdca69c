#include "recording/run.h"

#include <debrief/profiling/mutex.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

#include "recording/digest.h"
#include "recording/file_names.h"
#include "recording/forks.h"
#include "recording/owner.h"

namespace debrief::detail {
namespace {

constexpr const char* record_variable = "DEBRIEF_RECORD";
constexpr const char* run_variable = "DEBRIEF_RECORD_RUN";
constexpr const char* run_file_variable = "DEBRIEF_RECORD_RUN_FILE";

struct OwnRuns {
  const std::uint64_t identity = random_id();
  Mutex mutex;
  struct Entered {
    RecordingRun run;
    bool continues = false;
  };
  std::map<std::string, Entered> by_file DEBRIEF_GUARDED_BY(mutex);
  std::string exported DEBRIEF_GUARDED_BY(mutex);  ///< What this process has put in `run_variable`.
};

std::string own_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The run in the environment, if it is for the file of this name.
std::optional<RecordingRun> run_in_environment(const std::string& name) {
  RecordingRun run{.path = own_variable(run_file_variable)};
  std::uint64_t name_digest = 0;
  char dot = 0;
  std::istringstream in(own_variable(run_variable));
  in >> std::hex >> run.id >> dot >> name_digest >> dot >> run.leader.space >> dot >> run.leader.pid >> dot >>
      run.leader.started;
  if (in.fail() || name.empty()) return std::nullopt;
  if (name_digest != digest(name) && (run.path.empty() || follow_links(run.path) != follow_links(name)))
    return std::nullopt;
  if (run.path.empty()) run.path = absolute_path(name);
  return run;
}

/// What tells one `mpirun` or `srun` from every other. Empty unless it started several ranks, for a single
/// one may be a user's shell.
template <class Variable>
std::string launch_of(Variable variable) {
  const auto is_several = [&](const char* name) { return !variable(name).empty() && variable(name) != "1"; };
  // Before version 5, Open MPI's namespaces have only 16 bits that vary; the key beside them is random.
  if (is_several("OMPI_COMM_WORLD_SIZE"))
    return variable("PMIX_NAMESPACE") + variable("OMPI_MCA_orte_precondition_transports");
  if (is_several("SLURM_STEP_NUM_TASKS")) {
    return fmt::format("{} {} {} {}", variable("SLURM_CLUSTER_NAME"), variable("SLURM_JOB_ID"),
                       variable("SLURM_RESTART_COUNT"), variable("SLURM_STEP_ID"));
  }
  return is_several("PMI_SIZE") ? variable("PMI_JOBID") : "";
}

bool are_all_ranks_here() {
  const std::string size = own_variable("OMPI_COMM_WORLD_SIZE");
  return !size.empty() && size == own_variable("OMPI_COMM_WORLD_LOCAL_SIZE");
}

/// A relative name counts from where the user gave it, unless the run has its file in the other place
/// already.
std::string place_of(const std::string& name, const Ancestor& top, std::uint64_t run) {
  std::vector<std::string> directories{top.first_directory(), top.working_directory()};
  if (top.pid == getpid()) std::swap(directories[0], directories[1]);
  std::erase(directories, "");
  const auto path_in = [&](const std::string& directory) { return std::filesystem::path(directory) / name; };
  if (directories.empty()) return absolute_path(name);
  const bool is_elsewhere = path_in(directories.front()) != path_in(directories.back()) &&
                            find_file_of(run, path_in(directories.back()));
  return path_in(is_elsewhere ? directories.back() : directories.front());
}

RecordingRun run_under(const Ancestor& top, const std::string& name, std::optional<std::uint64_t> id) {
  const ProcessName process = ProcessName::of(top.pid);
  if (!id) id = digest(fmt::format("{} {} {} {}", process.space, process.pid, process.started, name));
  return {*id, top.pid != getpid() ? process : ProcessName(), place_of(name, top, *id)};
}

/// Each process must come to the same id without asking another, so an ancestor counts only if all have it.
RecordingRun derive_run(const RunQuery& query) {
  std::vector<Ancestor> ancestors = ancestors_with(record_variable, query.name);
  const std::string launch = launch_of(own_variable);
  const auto is_above_launch = [&](const Ancestor& ancestor) {
    return launch_of([&](const char* name) { return ancestor.variable(name); }) != launch;
  };
  std::optional<std::uint64_t> id;
  if (!launch.empty()) {
    if (!are_all_ranks_here()) std::erase_if(ancestors, is_above_launch);
    if (std::ranges::none_of(ancestors, is_above_launch)) id = digest(launch + query.name);
  } else if (query.spread_job != 0) {
    return {.id = query.spread_job, .path = absolute_path(query.name)};
  }
  if (!ancestors.empty()) return run_under(ancestors.back(), query.name, id);
  return {.id = id.value_or(random_id()), .path = absolute_path(query.name)};
}

}  // namespace

RecordingRun find_run(const RunQuery& query) {
  auto& own = one_per_process<OwnRuns>();
  const MutexLock lock(own.mutex);
  if (own_variable(run_variable) != own.exported) {
    if (const std::optional<RecordingRun> inherited = run_in_environment(query.name)) return *inherited;
  }
  const auto earlier = own.by_file.find(follow_links(query.name));
  if (earlier == own.by_file.end()) return derive_run(query);
  const auto& [run, continues] = earlier->second;
  return {query.continues && continues ? run.id : random_id(), run.leader, absolute_path(query.name)};
}

void enter_run(const RecordingRun& run, const RunQuery& query) {
  auto& own = one_per_process<OwnRuns>();
  const MutexLock lock(own.mutex);
  own.by_file[follow_links(run.path)] = {run, query.continues};
  // The environment keeps its run for `DEBRIEF_RECORD`'s file if this is that same run, or is for another
  // file.
  const std::string told = own_variable(record_variable);
  if (const std::optional<RecordingRun> usual = run_in_environment(told);
      usual && (usual->id == run.id || follow_links(usual->path) != follow_links(run.path)))
    return;
  own.exported = fmt::format("{:x}.{:x}.{:x}.{:x}.{:x}", run.id, digest(query.name), run.leader.space,
                             run.leader.pid, run.leader.started);
  setenv(run_file_variable, run.path.c_str(), 1);
  setenv(run_variable, own.exported.c_str(), 1);
}

std::uint64_t own_identity() { return one_per_process<OwnRuns>().identity; }

}  // namespace debrief::detail
