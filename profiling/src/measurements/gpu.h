#pragma once

#include "measurements/codec.h"

namespace debrief::detail {

template <>
struct Codec<pm::OperationTimelineGPU> : InEntry<wire::Entry::GPU_TIMELINE> {
  static void write(wire::Entry::Builder entry, const pm::OperationTimelineGPU& timeline) {
    auto out = entry.initGpuTimeline();
    out.setStartTime(timeline.start_time);
    out.setEndTime(timeline.end_time);
    out.setClockError(timeline.clock_error.count());
    out.setLoose(timeline.is_loose);
    out.setPartial(timeline.is_partial);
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

  static void write(wire::Entry::Builder entry, const Activities& listed) {
    auto out = entry.initGpuActivities();
    out.setUnlistedCount(listed.unlisted_count);
    out.setClockError(listed.clock_error.count());
    out.setPartial(listed.is_partial);
    auto activities = out.initActivities(wire_size(listed.activities));
    for (unsigned i = 0; i < activities.size(); ++i) {
      const Activities::Activity& activity = listed.activities[i];
      activities[i].setKind(static_cast<wire::GpuActivities::Kind>(activity.kind));
      activities[i].setName(to_wire(activity.name));
      activities[i].setStartTime(activity.start_time);
      activities[i].setEndTime(activity.end_time);
    }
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
