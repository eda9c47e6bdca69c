#include "measures.h"

#include <atomic>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "workloads.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

namespace {

constexpr long kernel_count = 500;
constexpr std::size_t bulk_size = std::size_t{256} << 20U;
constexpr std::size_t bulk_count = bulk_size / sizeof(double);

void expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("expected ") + what);
}

/// Returns the time for each of the `count` operations of `work`: the median of three runs, after a warm-up.
template <class Work>
double typical(long count, const Work& work) {
  work();
  return median(
      {nanoseconds_each(count, work), nanoseconds_each(count, work), nanoseconds_each(count, work)});
}

/// A runtime whose GPU tasks each launch one kernel. If they are timed, each carries a request.
class Tasks {
 public:
  explicit Tasks(bool is_timed) : is_timed_(is_timed) {
    if (!is_timed) return;
    requests_.add_request(runtime_.utility(), callback_)
        .add_measurement<OperationStatus, OperationTimelineGPU, OperationGpuActivities>();
  }
  /// The tasks and the callback use members that are destroyed before the runtime.
  ~Tasks() {
    try {
      runtime_.drain();
    } catch (const std::exception&) {  // `finish` has reported it, or another error is on its way.
    }
  }

  Event launch(Turns turns, Event after = {}) {
    return spawn([this, turns] { kernels_.launch(turns); }, after);
  }

  Sample run_counted(Turns turns) {
    spawn(
        [this, turns] {
          std::this_thread::sleep_for(std::chrono::milliseconds(1));  // It must not count as device time.
          kernels_.launch_counted(turns);
        },
        {});
    finish();
    return {last_duration_, kernels_.own_count()};
  }

  /// Returns the time for each of `count` tasks, which a CPU task launches and waits for in turn.
  double round_trip(long count, Turns turns) {
    double time = 0;
    runtime_.cpu(0)
        .spawn("driver",
               [&] {
                 time = nanoseconds_each(count, [&] {
                   for (long i = 0; i < count; ++i) launch(turns).wait();
                 });
               })
        .wait();
    return time;
  }

  /// Waits for all the tasks and their responses, and checks them.
  void finish() {
    runtime_.drain();
    expect(ran_ == launched_, "every task to launch its kernel");
    expect(responses_ == (is_timed_ ? launched_.load() : 0), "one response for each request");
    expect(failed_ == 0, "every task to succeed");
    expect(inexact_ == 0, "every response to have an exact timeline and one kernel");
  }

 private:
  template <class Body>
  Event spawn(Body body, Event after) {
    ++launched_;
    return runtime_.gpu(0).spawn("kernel",
                                 [this, body] {
                                   body();
                                   ++ran_;
                                 },
                                 {.requests = requests_, .after = after});
  }

  void note(const ProfilingResponse& response) {
    const auto status = response.get<OperationStatus>();
    const auto timeline = response.get<OperationTimelineGPU>();
    const auto listed = response.get<OperationGpuActivities>();
    ++responses_;
    if (!status || status->result != OperationStatus::COMPLETED_SUCCESSFULLY) ++failed_;
    if (timeline && timeline->is_valid() && !timeline->is_loose && listed && listed->activities.size() == 1) {
      last_duration_ = static_cast<double>(timeline->run_time()->count());
    } else {
      ++inexact_;
    }
  }

  bool is_timed_;
  Runtime runtime_{Config{.cpus = 1, .gpus = 1, .gpu_api = describe_api().api}};
  TaskKernels kernels_{runtime_.gpu(0)};
  Callback callback_ =
      runtime_.register_callback("note", [this](const ProfilingResponse& response) { note(response); });
  ProfilingRequestSet requests_;
  std::atomic<long> launched_ = 0;
  std::atomic<long> ran_ = 0;
  // The callback writes these, and they are read only after a drain.
  long responses_ = 0;
  long failed_ = 0;
  long inexact_ = 0;
  double last_duration_ = 0;
};

/// Times the four movements and checks the data. Each function returns when its work has ended, and `fill`
/// returns the value that it wrote.
BulkCosts bulk_costs(std::span<double> host, const auto& to_device, const auto& to_host, const auto& fill) {
  BulkCosts costs;
  std::iota(host.begin(), host.end(), 1.0);
  costs.to_device = typical(1, to_device);
  std::ranges::fill(host, -1.0);
  costs.to_host = typical(1, to_host);
  double next = 0;
  expect(std::ranges::all_of(host, [&](double each) { return each == ++next; }), "the copied data to arrive");

  const auto fill_cost = [&](double value) {
    double written = 0;
    const double cost = typical(1, [&] { written = fill(value); });
    to_host();
    expect(std::ranges::all_of(host, [&](double each) { return each == written; }), "the fill to arrive");
    return cost;
  };
  costs.fill_zero = fill_cost(0);
  costs.fill_one = fill_cost(1);
  return costs;
}

}  // namespace

KernelCosts plain_kernel_costs(const Device& device) {
  PlainQueue queue(device.name.data());
  const auto in_order = [&](Turns turns) {
    return typical(kernel_count, [&] {
      for (long i = 0; i < kernel_count; ++i) queue.launch(turns);
      queue.finish();
    });
  };
  const auto echo = [&] {
    for (long i = 0; i < kernel_count; ++i) {
      queue.launch(0);
      queue.finish();
    }
  };
  return {in_order(device.turns_for(1e4)), in_order(device.turns_for(1e5)), in_order(0),
          typical(kernel_count, echo)};
}

// This process must hold no pinned or managed memory of its own, or the runtime would not queue a task behind
// its predecessor on the device.
KernelCosts task_kernel_costs(const Device& device, bool is_timed) {
  Tasks tasks(is_timed);
  const auto chain = [&](Turns turns) {
    return typical(kernel_count, [&] {
      Event last;
      for (long i = 0; i < kernel_count; ++i) last = tasks.launch(turns, last);
      tasks.finish();
      last.wait();  // It throws if a task failed.
    });
  };
  const auto fan = [&] {
    for (long i = 0; i < kernel_count; ++i) tasks.launch(0);
    tasks.finish();
  };
  const auto echo = [&] {
    tasks.round_trip(kernel_count, 0);
    tasks.finish();
  };
  return {chain(device.turns_for(1e4)), chain(device.turns_for(1e5)), typical(kernel_count, fan),
          typical(kernel_count, echo)};
}

BulkCosts plain_bulk_costs(const Device& device) {
  PlainQueue queue(device.name.data());
  return bulk_costs(
      queue.allocate(bulk_count),
      [&] {
        queue.copy_to_device();
        queue.finish();
      },
      [&] {
        queue.copy_to_host();
        queue.finish();
      },
      [&](double value) {
        const double written = queue.fill(value);
        queue.finish();
        return written;
      });
}

BulkCosts transfer_bulk_costs() {
  Runtime runtime(
      Config{.cpus = 1, .gpus = 1, .gpu_api = describe_api().api, .gpu_memory_size = 2 * bulk_size});
  const Rect points = Rect::of_size(bulk_count);
  const InstanceLayout layout{points, {Field::of<double>(0)}};
  const RegionInstance host = runtime.memory().create_instance("host", layout);
  const RegionInstance device = runtime.gpu_memory(0).create_instance("device", layout);
  Event::merge({host.ready(), device.ready()}).wait();
  return bulk_costs(
      {&AffineAccessor<double>(host, 0)[0], bulk_count},
      [&] {
        Transfer(points).copy({host, 0}, {device, 0}).launch("in").wait();
      },
      [&] {
        Transfer(points).copy({device, 0}, {host, 0}).launch("out").wait();
      },
      [&](double value) {
        Transfer(points).fill({device, 0}, value).launch("fill").wait();
        return value;
      });
}

double cost_beside_long_kernel(const Device& device, bool is_timed) {
  Tasks tasks(is_timed);
  const Turns brief = device.turns_for(1e4);
  tasks.round_trip(20, brief);
  tasks.finish();
  const Event lengthy = tasks.launch(device.turns_for(3e8));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // For the long kernel to start.
  const double cost = tasks.round_trip(50, brief);
  const bool has_overlapped = !lengthy.has_triggered();
  tasks.finish();
  // A request that holds the short tasks up until the long kernel ends is what this is meant to show.
  return has_overlapped || is_timed ? cost : 0;
}

std::array<Sample, counted_lengths.size()> reported_durations(const Device& device) {
  Tasks tasks(true);
  std::array<Sample, counted_lengths.size()> medians;
  std::ranges::transform(counted_lengths, medians.begin(), [&](double length) {
    std::array<Sample, 11> samples;
    for (Sample& sample : samples) {
      sample = tasks.run_counted(device.turns_for(length));
      expect(sample.baseline > 0, "a kernel to have ended when its task has");
    }
    std::ranges::sort(samples, {}, [](const Sample& sample) { return sample.debrief - sample.baseline; });
    return samples[samples.size() / 2];
  });
  return medians;
}
