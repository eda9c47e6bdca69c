// Debrief's workloads. The driver and the callback share the first CPU processor, and the tasks have the
// other.
#include "workloads.h"

#include <debrief/debrief.h>
#include <sys/resource.h>

#include <algorithm>

namespace {

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

struct Payload {
  long serial;
  long complement;
};

double peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024.0 * static_cast<double>(usage.ru_maxrss);
}

class Driver {
 public:
  Driver(Runtime& runtime, long count)
      : count_(count),
        home_(runtime.cpu(0)),
        away_(runtime.cpu(1)),
        memory_(runtime.memory()),
        on_instance_(runtime.register_callback(
            "check instance", [this](const ProfilingResponse& response) { check_instance(response); })),
        callback_(runtime.register_callback(
            "check", [this](const ProfilingResponse& response) { check(response); })) {}

  double measure(std::string_view workload) {
    if (workload == "instance") return instance();
    const double figure = workload == "bare"      ? bare()
                          : workload == "chain"   ? chain()
                          : workload == "pending" ? pending()
                                                  : fan(workload == "echo" ? 1 : window);
    require(bodies_run_ == count_, "every task to run once");
    return figure;
  }

 private:
  Event spawn(const LaunchOptions& options) {
    return away_.spawn(
        "empty", [this] { ++bodies_run_; }, options);
  }

  Event spawn_profiled(long serial, Event after) {
    ProfilingRequestSet requests;
    requests.add_request(home_, callback_)
        .add_measurement<OperationStatus, OperationTimeline, OperationProcessorUsage, OperationEventWaits,
                         OperationFinishEvent>()
        .add_user_data(Payload{serial, ~serial});
    return spawn({.requests = requests, .after = after});
  }

  void check(const ProfilingResponse& response) {
    const auto status = response.get<OperationStatus>();
    const auto timeline = response.get<OperationTimeline>();
    const auto usage = response.get<OperationProcessorUsage>();
    const auto waits = response.get<OperationEventWaits>();
    const auto finish = response.get<OperationFinishEvent>();
    require(status && status->succeeded(), "a successful status");
    require(timeline && batch_start_ <= timeline->start_time && timeline->start_time <= timeline->end_time,
            "a timeline in order");
    require(usage && usage->proc == away_, "the processor that was named");
    require(waits && waits->intervals.empty(), "no waits");
    require(finish && finish->finish_event.exists(), "a finish event");
    account(response.user_data<Payload>());
  }

  void check_instance(const ProfilingResponse& response) {
    const auto timeline = response.get<InstanceTimeline>();
    const auto usage = response.get<InstanceMemoryUsage>();
    require(timeline && timeline->lifetime(), "an instance's whole timeline");
    require(usage && usage->bytes == 4096 && usage->memory == memory_, "an instance's size and memory");
    account(response.user_data<Payload>());
  }

  void account(Payload payload) {
    require(payload.complement == ~payload.serial, "the payload that was sent");
    serial_sum_ += payload.serial;
    if (--unanswered_ == 0) answered_.trigger();
  }

  /// Calls `launch(serial)` for every operation, and waits for the callbacks after each `width`.
  template <class Launch>
  double in_batches(long width, Launch&& launch) {
    const double time = nanoseconds_each(count_, [&] {
      for (long first = 0; first < count_; first += width) {
        const long size = std::min(width, count_ - first);
        unanswered_ = size;
        answered_ = UserEvent::create();
        batch_start_ = Clock::now();
        for (long serial = first; serial < first + size; ++serial) launch(serial);
        answered_.wait();
      }
    });
    require(serial_sum_ == count_ * (count_ - 1) / 2, "each response to arrive once");
    return time;
  }

  double bare() {
    std::vector<Event> events;
    return nanoseconds_each(count_, [&] {
      for (long first = 0; first < count_; first += window) {
        events.resize(static_cast<std::size_t>(std::min(window, count_ - first)));
        for (Event& event : events) event = spawn({});
        std::for_each(events.rbegin(), events.rend(), [](Event event) { event.wait(); });
      }
    });
  }

  double fan(long width) {
    return in_batches(width, [&](long serial) { spawn_profiled(serial, {}); });
  }

  double chain() {
    Event last;
    return in_batches(window, [&](long serial) { last = spawn_profiled(serial, last); });
  }

  double instance() {
    return in_batches(window, [&](long serial) {
      ProfilingRequestSet requests;
      requests.add_request(home_, on_instance_)
          .add_measurement<InstanceTimeline, InstanceMemoryUsage>()
          .add_user_data(Payload{serial, ~serial});
      const RegionInstance page =
          memory_.create_instance("page", {Rect::of_size(512), {Field::of<long>(0)}}, {.requests = requests});
      page.destroy(page.ready());
    });
  }

  double pending() {
    const UserEvent gate = UserEvent::create();
    const double before = peak_resident_bytes();
    in_batches(count_, [&](long serial) {
      spawn_profiled(serial, gate);
      if (serial + 1 == count_) gate.trigger();
    });
    return (peak_resident_bytes() - before) / static_cast<double>(count_);
  }

  const long count_;
  const Processor home_;
  const Processor away_;
  const Memory memory_;
  const Callback on_instance_;
  long unanswered_ = 0;
  long serial_sum_ = 0;
  Timestamp batch_start_ = 0;
  UserEvent answered_;
  const Callback callback_;
  alignas(128) long bodies_run_ = 0;  // The only field that the other processor writes.
};

}  // namespace

double measure_debrief(std::string_view workload, long count, int utility_processors) {
  Runtime runtime({.cpus = 2, .utility = utility_processors});
  Driver driver(runtime, count);
  return runtime.cpu(0).spawn("driver", [&] { return driver.measure(workload); }).get();
}
