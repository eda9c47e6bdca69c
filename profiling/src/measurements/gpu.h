#pragma once

#include "measurements/codec.h"

namespace debrief::detail {

template <>
struct Codec<pm::OperationTimelineGPU> : InEntry<wire::Entry::GPU_TIMELINE> {
  static void write(StructWriter entry, const pm::OperationTimelineGPU& timeline) {
    const StructWriter out = entry.init<0, wire::GpuTimeline>();
    out.set_time<0, 64>(timeline.start_time);
    out.set_time<64, 128>(timeline.end_time);
    out.set<128, 192>(timeline.clock_error.count());
    out.set<192, 193>(timeline.is_loose);
    out.set<193, 194>(timeline.is_partial);
  }
  static pm::OperationTimelineGPU read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getGpuTimeline();
    return {in.getStartTime(), in.getEndTime(), Duration(in.getClockError()), in.getLoose(), in.getPartial()};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationTimelineGPU& timeline) {
    return out << fmt::format("start {}, end {}, to within {} ns{}{}", moment(timeline.start_time),
                              moment(timeline.end_time), timeline.clock_error.count(),
                              timeline.is_loose ? "; a loose bound" : "",
                              timeline.is_partial ? "; there may have been other work" : "");
  }
};

template <>
struct Codec<pm::OperationGpuActivities> : InEntry<wire::Entry::GPU_ACTIVITIES> {
  using Activities = pm::OperationGpuActivities;

  static void write(StructWriter entry, const Activities& listed) {
    const StructWriter out = entry.init<0, wire::GpuActivities>();
    out.set<0, 64>(listed.unlisted_count);
    out.set<64, 128>(listed.clock_error.count());
    out.set<128, 129>(listed.is_partial);
    out.set_list<0, wire::GpuActivities::Activity>(listed.activities, write_activity);
  }
  static void write_activity(StructWriter out, const Activities::Activity& activity) {
    out.set<0, 16>(activity.kind);
    out.set_time<64, 128>(activity.start_time);
    out.set_time<128, 192>(activity.end_time);
    out.set_text<0>(activity.name);
  }
  static Activities read(wire::Entry::Reader entry, MessageView& view) {
    const auto in = entry.getGpuActivities();
    const auto read_activity = [](wire::GpuActivities::Activity::Reader activity) {
      return Activities::Activity{static_cast<Activities::Kind>(activity.getKind()),
                                  from_wire(activity.getName()), activity.getStartTime(),
                                  activity.getEndTime()};
    };
    return {view.to_vector(in.getActivities(), read_activity), in.getUnlistedCount(),
            Duration(in.getClockError()), in.getPartial()};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationGpuActivities& listed_activities) {
    const auto& [activities, unlisted_count, clock_error, is_partial] = listed_activities;
    out << fmt::format("{} listed, to within {} ns", activities.size(), clock_error.count());
    if (unlisted_count != 0) out << ", and " << unlisted_count << " more";
    if (is_partial) out << "; there may have been others";
    for (const pm::OperationGpuActivities::Activity& activity : activities) {
      out << fmt::format("\n  {} {}: start {}, end {}",
                         name_of(activity.kind, {"kernel", "copy", "fill", "command"}),
                         in_quotes(activity.name), moment(activity.start_time), moment(activity.end_time));
    }
    return out;
  }
};

}  // namespace debrief::detail
