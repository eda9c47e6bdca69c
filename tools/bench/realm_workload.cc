// The workload `fan`, as a Realm client would write it.
#include <realm.h>

#include "batches.h"

namespace {

using namespace Realm;
using namespace Realm::ProfilingMeasurements;

enum : Processor::TaskFuncID { EMPTY = Processor::TASK_ID_FIRST_AVAILABLE, CHECK };

Batches batches;
Processor away;
alignas(128) long bodies_run = 0;

void empty(const void* /*args*/, size_t /*arglen*/, const void* /*data*/, size_t /*size*/,
           Processor /*here*/) {
  ++bodies_run;
}

void check(const void* args, size_t arglen, const void* /*data*/, size_t /*size*/, Processor /*here*/) {
  const ProfilingResponse response(args, arglen);
  OperationStatus status;
  OperationTimeline timeline;
  OperationProcessorUsage usage;
  OperationEventWaits waits;
  OperationFinishEvent finish;
  require(response.get_measurement(status) && status.result == OperationStatus::COMPLETED_SUCCESSFULLY,
          "a successful status");
  require(response.get_measurement(timeline) && batches.start() <= timeline.start_time && timeline.is_valid(),
          "a whole timeline");
  require(response.get_measurement(usage) && usage.proc == away, "the processor that was named");
  require(response.get_measurement(waits) && waits.intervals.empty(), "no waits");
  require(response.get_measurement(finish) && finish.finish_event.exists(), "a finish event");
  require(response.user_data_size() == sizeof(Payload), "a payload");
  batches.account(*static_cast<const Payload*>(response.user_data()));
}

double fan(long count) {
  const Processor home = Processor::get_executing_processor();
  return batches.nanoseconds_each(count, window, [&](long serial) {
    const Payload payload = Payload::of(serial);
    ProfilingRequestSet requests;
    requests.add_request(home, CHECK, &payload, sizeof payload)
        .add_measurement<OperationStatus>()
        .add_measurement<OperationTimeline>()
        .add_measurement<OperationProcessorUsage>()
        .add_measurement<OperationEventWaits>()
        .add_measurement<OperationFinishEvent>();
    away.spawn(EMPTY, nullptr, 0, requests);
  });
}

}  // namespace

Result measure_realm(std::string_view /*workload*/, long count, int utility_processors) {
  std::array<std::string, 3> words{"bench", "-ll:cpu=2", "-ll:util=" + std::to_string(utility_processors)};
  std::array pointers{words[0].data(), words[1].data(), words[2].data()};
  int argc = pointers.size();
  char** argv = pointers.data();
  const Runtime runtime;
  require(runtime.init(&argc, &argv) && runtime.register_task(EMPTY, empty) &&
              runtime.register_task(CHECK, check),
          "the runtime to start");
  away = {debrief::realm::runtime().cpu(1).id};
  const double time = debrief::realm::runtime().cpu(0).spawn("driver", [count] { return fan(count); }).get();
  runtime.shutdown();
  require(runtime.wait_for_shutdown() == 0 && bodies_run == count, "every task to run once");
  return {time};
}
