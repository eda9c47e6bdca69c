// What a counter adds to a task, beside the two reads that it cannot do without.
#include <papi.h>

#include "batches.h"

namespace {

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

constexpr const char* event = "perf::PAGE-FAULTS";  // Every machine with perf events has it.

class Driver {
 public:
  Driver(Runtime& runtime, long count)
      : count_(count),
        home_(runtime.cpu(0)),
        away_(runtime.cpu(1)),
        callback_(runtime.register_callback(
            "check", [this](const ProfilingResponse& response) { check(response); })) {}

  Result measure(std::string_view /*workload*/) {
    if (find_counter_event(event).status != CountStatus::EXACT) return {};
    int set = PAPI_NULL;
    require(PAPI_create_eventset(&set) == PAPI_OK && PAPI_add_named_event(set, event) == PAPI_OK &&
                PAPI_start(set) == PAPI_OK,
            "PAPI to start");
    const auto read_twice = [&] {
      return nanoseconds_each(turn, [&] {
        long long value = 0;
        for (long i = 0; i < 2 * turn; ++i) require(PAPI_read(set, &value) == PAPI_OK, "PAPI to read");
      });
    };
    return compare(
        std::max(1L, count_ / turn), [&] { return fan(true) - fan(false); }, read_twice);
  }

 private:
  static constexpr long turn = 5 * window;

  double fan(bool is_counted) {
    is_counted_ = is_counted;
    return batches_.nanoseconds_each(turn, window, [&](long serial) {
      ProfilingRequestSet requests;
      ProfilingRequest& request = requests.add_request(home_, callback_);
      request.add_measurement<OperationStatus, OperationTimeline>().add_user_data(Payload::of(serial));
      if (is_counted) request.add_counters(event);
      away_.spawn("empty", [] {}, {.requests = requests});
    });
  }

  void check(const ProfilingResponse& response) {
    const auto counters = response.get<OperationCounters>();
    require(is_counted_ == (counters && counters->find(event)), "a count if one was asked for");
    require(response.has_measurement<OperationTimeline>(), "a timeline");
    batches_.account(response.user_data<Payload>());
  }

  const long count_;
  const Processor home_;
  const Processor away_;
  Batches batches_;
  bool is_counted_ = false;
  const Callback callback_;
};

}  // namespace

Result measure_counters(std::string_view workload, long count, int utility_processors) {
  return drive<Driver>(workload, count, utility_processors);
}
