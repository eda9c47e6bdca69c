// Operations that are queued on a GPU behind the work of their preconditions.
#include <map>
#include <random>

#include "gpu/kernels.h"
#include "support/instances.h"

namespace {

/// A runtime with one counter on its GPU, and a first task that stays at the gate.
struct Behind : OnGpu {
  explicit Behind(GpuLookahead lookahead = GpuLookahead::ON) : OnGpu(with(lookahead)) {}

  static Config with(GpuLookahead lookahead) {
    Config config = gpu_config();
    config.gpu_lookahead = lookahead;
    return config;
  }

  RegionInstance zeroed_counter() const {
    const RegionInstance made =
        runtime.gpu_memory(0).create_instance("counter", {Rect::of_size(1), {Field::of<int>(0)}});
    Transfer(Rect::of_size(1)).fill({made, 0}, 0).launch("zero").wait();
    return made;
  }

  Event add(int amount, Precondition after, const ProfilingRequestSet& requests = {}) {
    return runtime.gpus().spawn("add",
                                [this, amount] {
                                  kernels.add(counter, 0, amount);
                                  ++bodies;
                                },
                                {.requests = requests, .after = after});
  }

  Event gated(const ProfilingRequestSet& requests = {}) {
    return runtime.gpu(0).spawn("gated",
                                [this] {
                                  kernels.wait_at_gate();
                                  kernels.add(counter, 0, 1);
                                },
                                {.requests = requests});
  }

  Event download(Precondition after, const ProfilingRequestSet& requests = {}) const {
    return Transfer(Rect::of_size(1))
        .copy({counter, 0}, {seen, 0})
        .launch("download", {.requests = requests, .after = after});
  }

  /// Returns once every body that can start has returned, for chains no longer than `depth`.
  void let_start(int depth = 4) const {
    for (int i = 0; i <= depth; ++i) {
      settle(runtime.gpu(0));
      Transfer(Rect::of_size(1)).fill({spare, 0}, 0).launch("through the channel").wait();
    }
  }

  const RegionInstance counter = zeroed_counter();
  const RegionInstance seen = instance_of<int>(runtime.memory(), {-1});
  const RegionInstance spare = instance_of<int>(runtime.memory(), {0});
  std::atomic<int> bodies = 0;
};

void check_own_order(const OperationTimeline& timeline) {
  CHECK(std::ranges::is_sorted(std::array{timeline.create_time, timeline.ready_time, timeline.start_time,
                                          timeline.end_time, timeline.complete_time}));
}

}  // namespace

TEST_CASE("a chain on one GPU is queued ahead, and its work, events and times keep their order") {
  SKIP_IF(lack_of_gpus());
  Behind gpu;
  const auto requests = [&](int position) {
    return Collector::set_of(
        gpu.collector.request<OperationTimeline, OperationTimelineGPU>().add_user_data(position));
  };
  const UserEvent begin = UserEvent::create();
  const bool is_launched_first = GENERATE(false, true);
  if (!is_launched_first) begin.trigger();
  std::vector<Event> chain{gpu.runtime.gpu(0).spawn("gated", [&] { gpu.kernels.wait_at_gate(); },
                                                    {.requests = requests(0), .after = begin})};
  for (int position = 1; position <= 3; ++position) {
    gpu.let_start(1);
    chain.push_back(gpu.add(position, chain.back(), requests(position)));
  }
  chain.push_back(gpu.download(chain.back(), requests(4)));
  if (is_launched_first) begin.trigger();
  gpu.let_start();
  CHECK(gpu.bodies == 3);
  for (const Event event : chain) CHECK(event.state() == EventState::PENDING);
  CHECK(values_of(gpu.seen) == std::vector{-1});
  const Timestamp opened = Clock::now();
  gpu.kernels.open_gate();
  chain.back().wait();
  for (const Event event : chain) CHECK(event.state() == EventState::TRIGGERED);
  CHECK(values_of(gpu.seen) == std::vector{6});

  std::map<int, std::pair<OperationTimeline, OperationTimelineGPU>> times;
  for (const auto& response : gpu.collector.all())
    times[response.user_data<int>()] = {response.at<OperationTimeline>(),
                                        response.at<OperationTimelineGPU>()};
  REQUIRE(times.size() == 5);
  for (int position = 1; position <= 4; ++position) {
    const auto& [host, device] = times[position];
    const auto& [host_before, device_before] = times[position - 1];
    check_own_order(host);
    CHECK((host.complete_time >= host_before.complete_time && host.complete_time > opened));
    CHECK((position == 4 || host.ready_time >= host_before.end_time));
    CHECK((host.start_time <= device.start_time && device.end_time <= host.complete_time));
    CHECK(device.start_time >= device_before.end_time);
    CHECK_FALSE(device.is_loose);
  }
}

TEST_CASE(
    "a transfer is queued behind a kernel, a task behind that, and the wait is no part of the transfer") {
  SKIP_IF(lack_of_gpus());
  Behind gpu;
  const RegionInstance other = gpu.zeroed_counter();
  const Event copied =
      Transfer(Rect::of_size(1))
          .copy({gpu.counter, 0}, {other, 0})
          .launch("copy", {.requests = gpu.collector.requests<OperationTimeline>(), .after = gpu.gated()});
  const Event added = gpu.add(10, copied);
  gpu.let_start();
  CHECK(gpu.bodies == 1);
  const Timestamp all_queued = Clock::now();
  // The gated task is polled again before a wait of its processor's that is longer than any pause can end.
  const UserEvent never = UserEvent::create();
  for (int i = 0; i < 2; ++i) gpu.runtime.gpu(0).spawn("pause", [=] { never.wait_for(3ms); }).wait();
  never.trigger();
  gpu.kernels.open_gate();
  gpu.download(added).wait();
  CHECK(values_of(gpu.seen) == std::vector{11});
  Transfer(Rect::of_size(1)).copy({other, 0}, {gpu.seen, 0}).launch("other").wait();
  CHECK(values_of(gpu.seen) == std::vector{1});
  const auto timeline = gpu.collector.only().at<OperationTimeline>();
  check_own_order(timeline);
  CHECK(timeline.start_time >= all_queued);
}

TEST_CASE("a task is queued behind a merge only if all that is pending is work on its GPU") {
  SKIP_IF(lack_of_gpus());
  Behind gpu;
  const Event first = gpu.gated();
  const RegionInstance other = gpu.zeroed_counter();
  const Event left = gpu.add(10, first);
  const Event right =
      gpu.runtime.gpu(0).spawn("right", [&] { gpu.kernels.add(other, 0, 5); }, {.after = first});
  const Event done = gpu.runtime.cpu(0).spawn("done", nothing);
  done.wait();
  const Event joined = gpu.add(100, {left, Event::merge({right, done})});
  const UserEvent outside = UserEvent::create();
  const Event held = gpu.add(1000, {joined, outside});
  gpu.let_start();
  CHECK(gpu.bodies == 2);
  gpu.kernels.open_gate();
  gpu.download(joined).wait();
  CHECK(values_of(gpu.seen) == std::vector{111});
  CHECK(gpu.bodies == 2);
  outside.trigger();
  gpu.download(held).wait();
  CHECK(values_of(gpu.seen) == std::vector{1111});
}

TEST_CASE(
    "nothing starts early after work that the host can see, on another processor, or with lookahead off") {
  SKIP_IF(lack_of_gpus());
  const bool is_off = GENERATE(false, true);
  Behind gpu(is_off ? GpuLookahead::OFF : GpuLookahead::ON);
  const Event first = gpu.gated();
  const Event downloaded = gpu.download(first);
  const Event uploaded = Transfer(Rect::of_size(1))
                             .copy({gpu.spare, 0}, {gpu.zeroed_counter(), 0})
                             .launch("upload", {.after = first});
  gpu.runtime.gpu(0).spawn("may write the source", [&] { ++gpu.bodies; }, {.after = uploaded});
  std::atomic<int> read = 0;
  gpu.runtime.gpu(0).spawn("reads the host", [&] { read = values_of(gpu.seen).at(0); },
                           {.after = downloaded});
  gpu.runtime.cpu(0).spawn("on a CPU", [&] { ++gpu.bodies; }, {.after = first});
  if (is_off) gpu.runtime.gpu(0).spawn("plain", [&] { ++gpu.bodies; }, {.after = first});
  const UserEvent rest = UserEvent::create();
  const Event longer = gpu.runtime.gpu(0).spawn("has more to do", [&] {
    gpu.kernels.spin(0ns);
    this_task::complete_after(rest);
  });
  gpu.runtime.gpu(0).spawn("after that", [&] { ++gpu.bodies; }, {.after = longer});
  gpu.let_start();
  CHECK((read == 0 && gpu.bodies == 0));
  gpu.kernels.open_gate();
  rest.trigger();
  gpu.runtime.drain();
  CHECK(read == 1);
}

TEST_CASE("what an early task launches, triggers, destroys or asks does not overtake its precondition") {
  SKIP_IF(lack_of_gpus());
  Behind gpu;
  const Event first = gpu.gated();
  const UserEvent signal = UserEvent::create();
  const Barrier phase = Barrier::create("phase", 1);
  const RegionInstance doomed = gpu.zeroed_counter();
  std::atomic<bool> has_child_run = false;
  std::atomic<EventState> asked = EventState::PENDING;
  gpu.runtime.gpu(0).spawn("early",
                           [&] {
                             gpu.runtime.cpu(0).spawn("child", [&] { has_child_run = true; });
                             gpu.download({});
                             signal.trigger();
                             phase.arrive();
                             doomed.destroy();
                             ++gpu.bodies;
                             asked = first.state();
                           },
                           {.after = first});
  gpu.let_start();
  settle(gpu.runtime.cpu(0));
  CHECK((gpu.bodies == 1 && !has_child_run));
  CHECK((signal.state() == EventState::PENDING && phase.state() == EventState::PENDING));
  CHECK_NOTHROW(doomed.layout());
  gpu.kernels.open_gate();
  gpu.runtime.drain();
  CHECK((has_child_run && asked == EventState::TRIGGERED));
  CHECK((signal.has_triggered() && phase.has_triggered()));
  CHECK(values_of(gpu.seen) == std::vector{1});
  CHECK_REFUSED(doomed.layout(), UsageError, "destroyed");
}

TEST_CASE("an early task cannot cancel its precondition, and gets the room that is freed after it") {
  SKIP_IF(lack_of_gpus());
  Behind gpu;
  const InstanceLayout most{Rect::of_size(24 << 20), {Field::of<char>(0)}};
  const Event first = gpu.gated();
  gpu.runtime.gpu_memory(0).create_instance("old", most).destroy(first);
  const Future<bool> cancelled =
      gpu.runtime.gpu(0).spawn("cancels", [=] { return first.cancel("too late"); }, {.after = first});
  const Event allocated = gpu.runtime.gpu(0).spawn(
      "allocates", [&] { gpu_field(gpu.runtime.gpu_memory(0).create_instance("new", most), 0); },
      {.after = first});
  gpu.let_start();
  gpu.kernels.open_gate();
  CHECK_FALSE(cancelled.get());
  CHECK(allocated.wait_faultaware() == WaitResult::TRIGGERED);
}

TEST_CASE("the time behind other work does not make a task slower than a threshold") {
  SKIP_IF(lack_of_gpus());
  Behind gpu;
  const auto slow = [&](int number) {
    return Collector::set_of(
        gpu.collector.request<OperationStatus>().only_if_slower_than(400ms).add_user_data(number));
  };
  const Event last = gpu.add(1, gpu.gated(slow(1)), slow(2));
  gpu.let_start();
  CHECK(last.wait_for(500ms) == WaitResult::TIMED_OUT);
  gpu.kernels.open_gate();
  CHECK(gpu.collector.only().user_data<int>() == 1);
}

namespace {

/// Queues a task, its child and a transfer behind `first`, which `poison` dooms.
void check_poison_reaches_followers(Behind& gpu, Event first, const std::function<void()>& poison) {
  const ProfilingRequestSet requests = gpu.collector.requests<OperationStatus>();
  std::atomic<bool> has_child_run = false;
  const Event second = gpu.runtime.gpu(0).spawn(
      "second",
      [&] {
        gpu.kernels.add(gpu.counter, 0, 1);
        gpu.runtime.cpu(0).spawn("child", [&] { has_child_run = true; }, {.requests = requests});
        ++gpu.bodies;
      },
      {.requests = requests, .after = first});
  const Event third = gpu.download(second, requests);
  gpu.let_start();
  CHECK(gpu.bodies == 1);
  poison();
  const auto responses = gpu.collector.all();
  CHECK((second.state() == EventState::POISONED && third.state() == EventState::POISONED && !has_child_run));
  CHECK(values_of(gpu.seen) == std::vector{-1});
  CHECK(responses.size() == 3);
  for (const auto& response : responses) {
    const auto status = response.at<OperationStatus>();
    CHECK((status.result == OperationStatus::CANCELLED &&
           status.error_code == Faults::ERROR_POISONED_PRECONDITION));
  }
}

}  // namespace

TEST_CASE("cancelling a task poisons those behind it, and no more of them start") {
  SKIP_IF(lack_of_gpus());
  Behind gpu;
  const Event first = gpu.gated();
  check_poison_reaches_followers(gpu, first, [&] {
    CHECK(first.cancel("enough"));
    gpu.add(1, first);
    gpu.let_start();
    gpu.kernels.open_gate();
  });
  CHECK(gpu.bodies == 1);
}

// Hidden, and run by its tag in a process of its own: CUDA's context does not survive an error.
TEST_CASE("a device error poisons the operations that are queued behind it", "[.error-ahead]") {
  SKIP_IF(lack_of_gpus());
  const CapturedStderr errors;
  Behind gpu;
  const Event first = gpu.runtime.gpu(0).spawn("fails", [&] { gpu.kernels.fail_at_gate(); });
  check_poison_reaches_followers(gpu, first, [&] { gpu.kernels.open_gate(); });
}

TEST_CASE("a long chain is queued a bounded way ahead, and a wide fan keeps to the limit") {
  SKIP_IF(lack_of_gpus());
  Behind gpu;
  constexpr int tasks = 3 * limits::gpu_queues;
  Event last = gpu.gated();
  if (GENERATE(false, true)) {
    for (int i = 0; i < tasks; ++i) last = gpu.add(1, last);
    gpu.let_start(limits::gpu_queues);
    CHECK(gpu.bodies == limits::gpu_queues / 2);
    gpu.kernels.open_gate();
    gpu.download(last).wait();
    CHECK(values_of(gpu.seen) == std::vector{tasks + 1});
    return;
  }
  std::latch full(limits::gpu_queues - 1);
  for (int i = 0; i < tasks; ++i) {
    gpu.runtime.gpu(0).spawn("fan",
                             [&] {
                               gpu.kernels.spin(0ns);
                               if (++gpu.bodies < limits::gpu_queues) full.count_down();
                             },
                             {.after = last});
  }
  full.wait();
  CHECK_FALSE(gpu.runtime.drain_for(20ms));
  CHECK(gpu.bodies == limits::gpu_queues - 1);
  gpu.kernels.open_gate();
  gpu.runtime.drain();
  CHECK(gpu.bodies == tasks);
}

TEST_CASE("random graphs of tasks, copies and cancellations on a GPU agree with a plain loop") {
  SKIP_IF(lack_of_gpus());
  Behind gpu;
  std::mt19937 random(GENERATE(1U, 2U));
  const bool cancels = GENERATE(false, true);
  constexpr std::size_t cells = 4;
  std::array<RegionInstance, cells> counters;
  for (RegionInstance& counter : counters) counter = gpu.zeroed_counter();
  std::array<int, cells> expected{};
  std::array<Event, cells> last{};
  std::vector<std::pair<Event, Event>> edges;
  for (int step = 1; step <= 600; ++step) {
    const std::size_t target = random() % cells;
    const std::size_t source = random() % cells;
    const ProfilingRequestSet requests =
        random() % 2 == 0 ? gpu.collector.everything() : ProfilingRequestSet();
    const LaunchOptions options{.requests = requests, .after = {last[target], last[source]}};
    Event event;
    if (source != target && random() % 3 == 0) {
      event = Transfer(Rect::of_size(1))
                  .copy({counters[source], 0}, {counters[target], 0})
                  .launch("copy", options);
      expected[target] = expected[source];
    } else {
      event = gpu.runtime.gpu(0).spawn(
          "add", [&, target, step] { gpu.kernels.add(counters[target], 0, step); }, options);
      expected[target] += step;
    }
    edges.insert(edges.end(), {{last[target], event}, {last[source], event}});
    last[target] = last[source] = event;
    if (cancels && step % 40 == 0) {
      edges[edges.size() - 1 - random() % 60].second.cancel("at random");
      for (Event& each : last) std::exchange(each, {}).wait_faultaware();
      gpu.runtime.drain();
    }
  }
  gpu.runtime.drain();
  for (const auto& [before, after] : edges)
    CHECK((before.state() == EventState::TRIGGERED || after.state() == EventState::POISONED));
  const Ledger ledger = gpu.runtime.ledger();
  CHECK(ledger.delivered == ledger.requested);
  for (std::size_t i = 0; i < cells && !cancels; ++i) {
    Transfer(Rect::of_size(1)).copy({counters[i], 0}, {gpu.seen, 0}).launch("out").wait();
    CHECK(values_of(gpu.seen) == std::vector{expected[i]});
  }
}
