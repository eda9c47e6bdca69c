#pragma once

#include "analysis/catalogue.h"
#include "analysis/region_loader.h"

/// Fills a profile from responses and links, which may hold anything.
class Loader {
 public:
  explicit Loader(Profile& profile) : profile_(profile) {}

  /// Names the source of what is added next.
  void begin(const debrief::RecordedProcess& process);
  void add(const debrief::ProfilingResponse& response);
  void add(const debrief::EventLink& link);
  void add(const debrief::RegionEvent& event);
  void finish();

 private:
  using Identity = debrief::ProfilingMeasurements::OperationIdentity;
  using MemoryPair = std::pair<debrief::MemoryId, debrief::MemoryId>;

  struct Source : ProcessPlace {
    Index process = 0;
    Timestamp time_offset = 0;
    bool has_links = false;
  };

  Source begin_job(const debrief::RecordedProcess& process);
  Index program_for(const debrief::RecordedProcess& process);
  debrief::NodeId first_node() const { return profile_.programs[source_.program].first_node; }
  /// A processor's or a memory's id, with the profile's number for its node.
  template <class Id>
  Id placed(Id id) const {
    return id.exists()
               ? Id::make(static_cast<debrief::NodeId>(first_node() + id.node()), id.kind(), id.index())
               : id;
  }
  Key key(debrief::EventId event) const { return event.exists() ? event.id + source_.key_offset : 0; }
  /// On the time base of the first job; `never` if it is not a credible time.
  Timestamp time(Timestamp recorded) const;

  void set_times(Operation& operation, const debrief::ProfilingResponse& response) const;
  Index track_of(debrief::ProcessorId processor, Track::Group group);
  Index track_of(MemoryPair memories);
  void add_task(Index index, const debrief::ProfilingResponse& response);
  void add_transfer(Index index, const debrief::ProfilingResponse& response);
  void add_device_work(Index index, debrief::ProcessorId gpu, const debrief::ProfilingResponse& response);
  void add_counters(Index index, const debrief::ProfilingResponse& response);
  void add_instance(const std::string& name, const debrief::ProfilingResponse& response);
  Index add_failure(const std::string& name, int code, std::string_view details, Timestamp when);
  void put_programs_in_sequence();
  void count_from_first_launch();
  void count_from(Timestamp origin);

  Profile& profile_;
  Source source_;
  RegionLoader regions_{profile_.regions};
  std::map<std::pair<std::uint64_t, debrief::NodeId>, Source> sources_;
  /// By the identity, the node and the number of nodes of a process.
  std::map<std::tuple<std::uint64_t, debrief::NodeId, std::uint32_t>, Index> programs_;
  std::optional<Timestamp> first_zero_time_;

  Catalogue<std::pair<std::string, debrief::OperationKind>, Kind> kinds_{profile_.kinds};
  Catalogue<std::tuple<debrief::NodeId, Track::Group, std::uint64_t, std::uint64_t>, Track> tracks_{
      profile_.tracks};
  Catalogue<std::string, std::string> device_names_{profile_.device_names};
  Catalogue<std::pair<Index, std::string>, Counter> counters_{profile_.counters};
  Catalogue<std::pair<std::string, std::string>, Failure> failures_{profile_.failures};
};
