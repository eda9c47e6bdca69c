// The workloads of tasks, which run on the second CPU processor.
#include <sys/resource.h>

#include "batches.h"
#include "fan.h"

namespace {

using namespace debrief;

double peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024.0 * static_cast<double>(usage.ru_maxrss);
}

class TaskDriver {
 public:
  TaskDriver(Runtime& runtime, long count)
      : count_(count),
        home_(runtime.cpu(0)),
        away_(runtime.cpu(1)),
        callback_(runtime.register_callback("check", [this](const ProfilingResponse& response) {
          batches_.account(check_fan(response, away_, batches_.start()));
        })) {}

  Result measure(std::string_view workload) {
    if (workload == "replay") return replay();
    if (workload == "rechain") return rechain();
    const double figure = workload == "bare"      ? bare(count_)
                          : workload == "chain"   ? chain(count_)
                          : workload == "pending" ? pending()
                                                  : fan(workload == "echo" ? 1 : window);
    require(bodies_run_ == count_, "every task to run once");
    return {figure};
  }

 private:
  static constexpr long windows_per_turn = 10;

  auto body() {
    return [this] { ++bodies_run_; };
  }

  ProfilingRequestSet requests_for(long serial) const { return fan_requests(home_, callback_, serial); }

  Event spawn_profiled(long serial, Event after) {
    return away_.spawn("empty", body(), {.requests = requests_for(serial), .after = after});
  }

  double bare(long count) {
    std::vector<Event> events;
    return nanoseconds_each(count, [&] {
      for (long first = 0; first < count; first += window) {
        events.resize(static_cast<std::size_t>(std::min(window, count - first)));
        for (Event& event : events) event = away_.spawn("empty", body());
        std::for_each(events.rbegin(), events.rend(), [](Event event) { event.wait(); });
      }
    });
  }

  double fan(long width) {
    return batches_.nanoseconds_each(count_, width, [&](long serial) { spawn_profiled(serial, {}); });
  }

  double chain(long count) {
    Event last;
    const double time =
        batches_.nanoseconds_each(count, window, [&](long serial) { last = spawn_profiled(serial, last); });
    last.wait();
    return time;
  }

  double pending() {
    const UserEvent gate = UserEvent::create();
    const double before = peak_resident_bytes();
    batches_.nanoseconds_each(count_, count_, [&](long serial) {
      spawn_profiled(serial, gate);
      if (serial + 1 == count_) gate.trigger();
    });
    return (peak_resident_bytes() - before) / static_cast<double>(count_);
  }

  /// Compares a subgraph with spawning. `replay_window` runs `window` tasks from a subgraph. `spawn_turn`
  /// spawns `window * windows_per_turn` tasks, and returns the nanoseconds for each.
  template <class Replay, class Spawn>
  Result against_spawning(Replay&& replay_window, Spawn&& spawn_turn) {
    const long turns = std::max(1L, count_ / window / windows_per_turn);
    const auto replay_turn = [&] {
      return nanoseconds_each(window * windows_per_turn, [&] {
        for (long i = 0; i < windows_per_turn; ++i) replay_window();
      });
    };
    const Result result = compare(turns, replay_turn, spawn_turn);
    require(bodies_run_ == 2 * (turns + 1) * window * windows_per_turn, "every task to run once");
    return result;
  }

  Result replay() {
    SubgraphDefinition definition;
    for (long i = 0; i < window; ++i) definition.add_task(away_, "empty", body());
    const Subgraph subgraph("window", definition);
    return against_spawning([&] { subgraph.instantiate().wait(); },
                            [&] { return bare(window * windows_per_turn); });
  }

  Result rechain() {
    SubgraphDefinition definition;
    std::vector<Step> last;
    for (long i = 0; i < window; ++i) {
      last = {definition.add_task(away_, "empty", body(), {.requests = requests_for(i), .after = last})};
    }
    const Subgraph subgraph("window", definition);
    const auto launch = [&](long serial) {
      if (serial == 0) subgraph.instantiate();
    };
    return against_spawning([&] { batches_.nanoseconds_each(window, window, launch); },
                            [&] { return chain(window * windows_per_turn); });
  }

  const long count_;
  const Processor home_;
  const Processor away_;
  Batches batches_;
  const Callback callback_;
  alignas(128) long bodies_run_ = 0;  // The only field that the other processor writes.
};

}  // namespace

Result measure_tasks(std::string_view workload, long count, int utility_processors) {
  return drive<TaskDriver>(workload, count, utility_processors);
}

Result measure_meter(std::string_view /*workload*/, long count, int utility_processors) {
  constexpr long turns = 10;
  const auto bare = [&](const char* meter) {
    setenv("DEBRIEF_METER", meter, 1);
    return measure_tasks("bare", std::max(count / turns, 1L), utility_processors).figure;
  };
  return compare(
      turns, [&] { return bare("on"); }, [&] { return bare("off"); });
}
