#pragma once

#include <debrief/analysis/profile.h>

#include <set>

namespace debrief::analysis {

/// No credible time lies further from zero. It is over four years.
inline constexpr Timestamp longest_run = Timestamp{1} << 57U;

/// One recorder of the file, and how its ids and times become the profile's.
struct Source : ProcessPlace {
  EventKey key(EventId event) const {
    if (event == UNKNOWN_EVENT) return unknown_event;
    return event.exists() ? event.id + key_offset : 0;
  }
  /// Calls of callbacks are numbered apart from events. No real event has these keys: their node would be the
  /// last.
  EventKey key_of_call(std::uint64_t call) const { return ~call + key_offset; }
  /// On the time base of the first job; `never` if it is not a credible time.
  Timestamp time(Timestamp recorded) const {
    return recorded > -longest_run && recorded < longest_run ? recorded + time_offset : never;
  }
  /// A processor's or a memory's id, with the profile's number for its node.
  template <class Id>
  Id placed(Id id) const {
    if (!id.exists()) return id;
    return Id::make(is_side_recorder ? node : static_cast<NodeId>(first_node + id.node()), id.kind(),
                    id.index());
  }

  Index process = 0;
  /// The process under which its threads are listed. Recorders that run side by side share their threads.
  Index thread_owner = 0;
  NodeId first_node = 0;  ///< Of its program.
  Timestamp time_offset = 0;
  bool has_links = false;
  bool knows_dependencies = true;
  bool is_side_recorder = false;  ///< See `ProcessPlacer`.
};

/// Fills a profile's `processes`, `places` and `programs`.
///
/// A process of the operating system may have, beside the recorder of its scheduler, one for wrapped
/// callables and regions. This *side recorder* calls itself node 0 of 1, but belongs to whichever node its
/// process is. Its job is the identity of that process.
class ProcessPlacer {
 public:
  /// The processes that are nodes of larger jobs, by their `identity`.
  using JobNodes = std::map<std::uint64_t, RecordedProcess>;

  /// `job_nodes` is what an earlier reading of the file found, if there was one.
  ProcessPlacer(Profile& profile, JobNodes job_nodes) : profile_(profile), job_nodes_(std::move(job_nodes)) {}

  /// Gives the same answer for the same recorder each time. Throws `LimitError`.
  const Source& place(const RecordedProcess& process);
  /// Replaces the profile's records of the processes with these later ones, and marks those that repeat
  /// another.
  void finish(const std::vector<RecordedProcess>& processes);

  /// Whether a recorder became a program of its own before the file showed that it belongs to a job's node.
  /// The file must then be read again, with `job_nodes`.
  bool has_misplaced() const { return has_misplaced_; }
  const JobNodes& job_nodes() const { return job_nodes_; }

 private:
  /// With the offsets of a job that has not appeared before.
  Source begin_job(const RecordedProcess& process);
  Index program_for(const RecordedProcess& process);
  Source source_for(const RecordedProcess& process);

  Profile& profile_;
  JobNodes job_nodes_;
  std::map<std::pair<std::uint64_t, NodeId>, Source> sources_;  // By job and node.
  /// By the identity, the node and the number of nodes of a process.
  std::map<std::tuple<std::uint64_t, NodeId, std::uint32_t>, Index> programs_;
  std::map<std::uint64_t, Source> first_sources_;  // By identity.
  std::set<std::uint64_t> with_side_recorder_;     // Identities.
  std::optional<Timestamp> first_zero_time_;
  bool has_misplaced_ = false;
};

}  // namespace debrief::analysis
