#include "cluster/job_meter.h"

#include "cluster/remote_call.h"

namespace debrief::detail {
namespace {

void write_reading(messages::MeterReading::Builder out, const MeterReading& reading) {
  out.setProcessor(reading.processor.id);
  out.setIdle(reading.idle.count());
  out.setOverhead(reading.overhead.count());
  out.setBusy(reading.busy.count());
  out.setUntraced(reading.untraced.count());
  out.setTasks(reading.tasks);
  out.setSizedTasks(reading.sized_tasks);
  out.setTaskBytes(reading.task_bytes);
  out.setPeakMemory(reading.peak_memory.value_or(0));
}

MeterReading read_reading(messages::MeterReading::Reader in) {
  return {{{in.getProcessor()}},
          Duration(in.getIdle()),
          Duration(in.getOverhead()),
          Duration(in.getBusy()),
          Duration(in.getUntraced()),
          in.getTasks(),
          in.getSizedTasks(),
          in.getTaskBytes(),
          in.getPeakMemory() != 0 ? std::optional(in.getPeakMemory()) : std::nullopt};
}

}  // namespace

MeterSnapshot JobMeter::apply(Action action) {
  MeterSnapshot all = Meter::apply(action);
  if (cluster_ == nullptr) return all;
  const auto add_readings = [&](messages::Reply::Reader reply) {
    for (const messages::MeterReading::Reader in : reply.getReadings())
      all.readings.push_back(read_reading(in));
  };
  for (NodeId other = 0; other < cluster_->links.size(); ++other) {
    const auto write_call = [action](messages::Call::Builder call) { call.setMeter(action); };
    if (other != cluster_->links.self() && !ask(*cluster_, other, Effect::NONE, write_call, add_readings))
      all.missing_nodes.push_back(other);
  }
  return all;
}

void JobMeter::serve_call(std::uint8_t action, const Replier& replier) {
  const MeterSnapshot own = Meter::apply(static_cast<Action>(action));
  replier.reply([&](messages::Reply::Builder reply) {
    auto readings = reply.initReadings(own.readings.size());
    for (unsigned i = 0; i < readings.size(); ++i) write_reading(readings[i], own.readings[i]);
  });
}

JobMeter& running_meter(JobMeter* meter, NodeId self) {
  if (meter == nullptr)
    throw UsageError("the meter is off on node " + std::to_string(self) + "; the setting meter turns it on");
  return *meter;
}

}  // namespace debrief::detail
