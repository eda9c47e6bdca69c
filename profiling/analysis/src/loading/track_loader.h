#pragma once

#include "loading/catalogue.h"
#include "loading/process_placer.h"

namespace debrief::analysis {

/// Fills a profile's `tracks` and `placements`. Rows keep the order of their first use until `finish`.
class TrackLoader {
 public:
  using MemoryPair = std::pair<MemoryId, MemoryId>;

  explicit TrackLoader(Profile& profile) : profile_(profile) {}

  /// Makes a track for each processor and lane that is new, so that those which stay idle are shown too.
  void add_lanes(const RecordedProcess& process, const Source& source);
  /// Like `Source::placed`, but a named lane is always on its recorder's node, whatever its id says.
  ProcessorId placed(ProcessorId processor, const Source& source) const;

  /// These take ids that have been placed.
  bool is_named_lane(ProcessorId processor) const { return lanes_.contains(processor); }
  /// The track of the operations that ran there.
  Index track_of(ProcessorId processor);
  /// The track of the kernels and copies that the operations of a GPU processor gave to its device.
  Index device_track_of(ProcessorId gpu) { return find_or_add(gpu, Track::DEVICE); }
  /// The track of the transfers between two memories. It is on `node` if there is no target.
  Index channel_of(MemoryPair memories, NodeId node);

  /// The row for a recorded `OperationLaunch::placement`, or `none` if it says nothing.
  Index placement_of(ProcessorId placement, const Source& source);

  /// Puts the tracks in order, gives them their final names, and updates the rows that refer to them.
  void finish();
  /// After that: the track of a processor or a lane, or `none`.
  Index find(ProcessorId processor) const;
  /// After that: the track of the lane that a thread's regions belong on, or `none`.
  Index find_by_thread(NodeId node, std::uint32_t thread) const;

 private:
  Index find_or_add(ProcessorId processor, Track::Group group);
  void name_tracks();
  void mark_placements_with_all_cpus();
  void fill_placement(ProcessorId id, Index process, Placement& placement) const;

  Profile& profile_;
  std::map<ProcessorId, RecordedLane> lanes_;   // With placed ids, and names that are valid UTF-8.
  std::vector<std::size_t> lanes_seen_;         // For each process.
  std::vector<std::vector<ProcessorId>> cpus_;  // For each process, what `ANY_LANE` stands for.
  Catalogue<std::tuple<NodeId, Track::Group, std::uint64_t, std::uint64_t>, Track> tracks_{profile_.tracks};
  /// By id; and by process too for `ANY_LANE`.
  Catalogue<std::pair<ProcessorId, Index>, Placement> placements_{profile_.placements};
  std::map<ProcessorId, Index> by_processor_;
  std::map<std::pair<NodeId, std::uint32_t>, Index> by_thread_;
};

}  // namespace debrief::analysis
