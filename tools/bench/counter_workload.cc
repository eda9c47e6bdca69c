// What a counter adds to a task, compared with the two calls of `PAPI_read` that any way of counting needs.
#include <papi.h>

#include "batches.h"

namespace {

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

constexpr const char* event = "perf::PAGE-FAULTS";  // Every machine with perf events has it.
constexpr long turn = 20 * window;

int start_event_set() {
  int set = PAPI_NULL;
  require(PAPI_create_eventset(&set) == PAPI_OK && PAPI_add_named_event(set, event) == PAPI_OK &&
              PAPI_start(set) == PAPI_OK,
          "PAPI to start");
  return set;
}

void read_twice(int set) {
  long long value = 0;
  require(PAPI_read(set, &value) == PAPI_OK, "PAPI to read");
  require(PAPI_read(set, &value) == PAPI_OK, "PAPI to read");
}

/// PAPI allows one running event set for each thread, so each way of counting gets a runtime of its own.
class CounterDriver {
 public:
  CounterDriver(Runtime& runtime, long /*count*/)
      : home_(runtime.cpu(0)),
        away_(runtime.cpu(1)),
        callback_(runtime.register_callback(
            "check", [this](const ProfilingResponse& response) { check(response); })) {}

  Result measure(std::string_view way) {
    const double plain = fan([] {});
    is_requested_ = way == "request";
    if (is_requested_) return {fan([] {}) - plain};
    const int set = away_.spawn("start", start_event_set).get();
    if (way == "tasks") return {fan([set] { read_twice(set); }) - plain};
    const auto loop = [set] {
      for (long i = 0; i < turn; ++i) read_twice(set);
    };
    return {away_.spawn("loop", [&] { return nanoseconds_each(turn, loop); }).get()};
  }

 private:
  template <class Body>
  double fan(Body body) {
    const auto launch = [&](long serial) {
      ProfilingRequestSet requests;
      ProfilingRequest& request = requests.add_request(home_, callback_);
      request.add_measurement<OperationStatus, OperationTimeline>().add_user_data(Payload::of(serial));
      if (is_requested_) request.add_counters(event);
      away_.spawn("empty", body, {.requests = requests});
    };
    batches_.nanoseconds_each(window, window, launch);  // Warms up the new runtime.
    return batches_.nanoseconds_each(turn, window, launch);
  }

  void check(const ProfilingResponse& response) {
    const auto counters = response.get<OperationCounters>();
    require(is_requested_ == (counters && counters->find(event)), "a count if one was asked for");
    require(response.has_measurement<OperationTimeline>(), "a timeline");
    batches_.account(response.user_data<Payload>());
  }

  const Processor home_;
  const Processor away_;
  Batches batches_;
  bool is_requested_ = false;
  const Callback callback_;
};

}  // namespace

Result measure_counters(std::string_view workload, long count, int utility_processors) {
  if (find_counter_event(event).status != CountStatus::EXACT) return {};
  const auto cost_of = [=](std::string_view way) {
    return [=] { return drive<CounterDriver>(way, turn, utility_processors).figure; };
  };
  return compare(std::max(1L, count / turn), cost_of("request"),
                 cost_of(workload == "byhand" ? "tasks" : "loop"));
}
