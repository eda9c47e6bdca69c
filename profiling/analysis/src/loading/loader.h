#pragma once

#include "loading/decoded_response.h"
#include "loading/label_loader.h"
#include "loading/outside_threads.h"
#include "loading/region_loader.h"
#include "loading/resolver.h"
#include "loading/track_loader.h"

namespace debrief::analysis {

/// Fills a profile from the contents of a recording, which it does not trust to be sensible.
class Loader {
 public:
  Loader(Profile& profile, ProcessPlacer& placer, const LoadOptions& options,
         const std::optional<CalendarWindow>& window)
      : profile_(profile),
        placer_(placer),
        with_dependencies_(options.with_dependencies),
        asked_window_(window),
        labels_(profile, options.split_by) {}

  /// Names the recorder of what is added next. It must stay until the next call.
  void begin(const RecordedProcess& process);
  /// Throws `DecodeError` if it is malformed.
  void add(const DecodedResponse& decoded);
  void add(const EventLink& link);
  void add(const RegionEvent& event);
  void add(const RecordedCallback& call);
  /// Throws `DecodeError` if there are more rows than a real file of that size could have, which keeps a
  /// small one from filling the memory.
  void check_size(std::uint64_t file_bytes) const;
  void finish();

 private:
  EventKey key(EventId event) const { return source_.key(event); }
  Timestamp time(Timestamp recorded) const { return source_.time(recorded); }

  bool is_wanted(const ProfilingMeasurements::OperationTimeline& timeline) const;
  bool counts(const Operation& operation) const { return !window_ || window_->counts(operation); }
  Timestamp last_seen(const RecordedProcess& process) const;
  /// The caller completes it, and makes it the profile's next.
  Operation make_operation(const std::string& name, OperationKind type,
                           const ProfilingMeasurements::OperationTimeline& timeline,
                           const ProfilingMeasurements::OperationLaunch& launch,
                           const ProfilingMeasurements::OperationTags& tags);
  void set_times(Operation& operation, const ProfilingMeasurements::OperationTimeline& timeline) const;
  EventKey actor_of(const EventLink& link);
  void add_unfinished();
  void add_unfinished(const RunningOperation& running, Timestamp seen);
  ProcessorId processor_of_task(ProcessorId recorded);
  void add_rest_of_task(Index index, ProcessorId processor, const ProfilingResponse& response);
  void add_transfer(Index index, const ProfilingResponse& response);
  void add_device_work(Index index, ProcessorId gpu, const ProfilingResponse& response);
  void add_counters(Index index, const ProfilingResponse& response);
  void add_instance(const std::string& name, const ProfilingResponse& response);
  Index add_failure(const std::string& name, int code, std::string_view details, Timestamp when);
  void sum_memory_levels();

  Profile& profile_;
  ProcessPlacer& placer_;
  const bool with_dependencies_;
  const std::optional<CalendarWindow> asked_window_;
  std::optional<LoadedWindow> window_;              // Known once the first process has set the time base.
  const RecordedProcess* without_lanes_ = nullptr;  // The present process, unless its lanes have been added.
  Source source_;
  RecordedDependencies dependencies_;
  TrackLoader tracks_{profile_};
  RegionLoader regions_{profile_.regions};
  LabelLoader labels_;
  OutsideThreads outside_threads_;
  /// The calls that waited and the unfinished operations. Only links say when they were suspended.
  std::set<EventKey> suspended_by_links_;
  Catalogue<std::string, std::string> device_work_names_{profile_.device_work_names};
  Catalogue<std::pair<Index, std::string>, KindCounter> counters_{profile_.counters};
  Catalogue<std::pair<std::string, std::string>, Failure> failures_{profile_.failures};
};

}  // namespace debrief::analysis
