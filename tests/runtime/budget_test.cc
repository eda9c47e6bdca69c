// A slow callback can neither eat the machine nor deadlock it.
#include <atomic>
#include <thread>

#include "support/harness.h"
#include "support/sanitizers.h"

namespace {

constexpr int window = 1000;

/// Launches profiled tasks a window at a time, and notes the largest backlog that it sees.
struct Flood {
  Flood(Runtime& owner, Processor target) : runtime(owner) {
    requests.add_request(target, count).add_measurement<OperationStatus, OperationTimeline>();
  }

  void launch(int tasks, Processor where) {
    std::vector<Event> events(window);
    for (int done = 0; done < tasks; done += window) {
      for (Event& event : events) event = where.spawn("empty", [] {}, {.requests = requests});
      Event::merge(events).wait();
      peak = std::max(peak, runtime.response_backlog());
    }
  }

  Runtime& runtime;
  std::atomic<std::uint64_t> handled{0};
  Callback count = runtime.register_callback("count", [this](const ProfilingResponse&) { ++handled; });
  ProfilingRequestSet requests;
  std::size_t peak = 0;
};

// A sanitizer is many times slower, and a fifth of the tasks still overflows the budget twice.
constexpr int many = DEBRIEF_UNDER_SANITIZER ? 200'000 : 1'000'000;

}  // namespace

TEST_CASE("dropping is a hard bound while the callback processor is stalled, and memory falls afterwards") {
  Runtime runtime(
      {.cpus = EACH_SIZE(), .response_budget = 16 * mebibyte, .budget_policy = BudgetPolicy::DROP});
  Flood flood(runtime, runtime.utility());
  const std::size_t before = resident_bytes();
  Hold stall(runtime.utility());
  flood.launch(many, runtime.cpus());
  const std::size_t stalled = resident_bytes();
  stall.release();
  runtime.drain();

  CHECK(flood.peak <= 16 * mebibyte);
  CHECK(flood.peak > 15 * mebibyte);
  CHECK(runtime.ledger() ==
        Ledger{.requested = many, .delivered = flood.handled, .dropped = many - flood.handled});
  CHECK(flood.handled > 15 * mebibyte / 256);
  CHECK(flood.handled < many / 2);
  // The resident memory includes ThreadSanitizer's own, which is several times the program's.
  if (!DEBRIEF_UNDER_TSAN) CHECK(resident_bytes() < stalled - 12 * mebibyte);
  if (!DEBRIEF_UNDER_SANITIZER) CHECK(stalled < before + 20 * mebibyte);
}

TEST_CASE("pausing holds the launcher while the callback processor is stalled, and loses nothing") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE(), .response_budget = 16 * mebibyte, .budget_patience = 1h});
  Flood flood(runtime, runtime.utility());
  Hold stall(runtime.utility());
  const bool from_task = GENERATE(false, true);
  std::jthread launcher([&] {
    const auto launch = [&] { flood.launch(many, runtime.cpus()); };
    from_task ? runtime.cpus().spawn("launcher", launch).wait() : launch();
  });
  while (runtime.response_backlog() <= 15 * mebibyte) std::this_thread::yield();
  burn(100ms);  // Time in which a launcher that was not held would go far.
  CHECK(runtime.response_backlog() < 17 * mebibyte);
  stall.release();
  launcher.join();
  runtime.drain();

  CHECK(flood.peak < 17 * mebibyte);
  CHECK(runtime.ledger() == Ledger{.requested = many, .delivered = many});
  CHECK(errors.text().empty());
  runtime.shutdown();
  CHECK(runtime.response_backlog() == 0);
}

TEST_CASE("a launcher goes on with one warning when callbacks make no progress") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = EACH_SIZE(), .response_budget = 64 * kibibyte, .budget_patience = 30ms});
  Flood flood(runtime, runtime.utility());
  Hold stall(runtime.utility());
  const Timestamp start = Clock::now();
  flood.launch(10 * window, runtime.cpus());
  CHECK(Duration(Clock::now() - start) >= 30ms);
  CHECK(flood.peak <= 72 * kibibyte);
  stall.release();
  runtime.drain();
  CHECK(flood.handled == 10'000);
  CHECK(errors.lines() == 1);
  CHECK_THAT(errors.text(), mentions("utility 0") && mentions("no progress"));
}

// With an hour's patience, a pause that should not happen runs into the test's time-out.
TEST_CASE("a task never pauses for its own processor, nor runs anything else in a launch") {
  Runtime runtime({.cpus = EACH_SIZE(), .response_budget = 4 * kibibyte, .budget_patience = 1h});
  const Processor own = runtime.cpu(0);
  Flood flood(runtime, GENERATE(false, true) ? runtime.create_group({own}) : own);
  const auto launch = [&] {
    for (int i = 0; i < 500; ++i) {
      const Event task = runtime.utility().spawn("empty", [] {}, {.requests = flood.requests});
      while (!task.has_triggered()) std::this_thread::yield();
    }
    return flood.handled.load();
  };
  CHECK(own.spawn("launcher", launch).get() == 0);
  runtime.drain();
  CHECK(flood.handled == 500);
}

TEST_CASE("two processors that hold each other's callbacks do not both pause") {
  Runtime runtime({.cpus = GENERATE(2, 8), .response_budget = 4 * kibibyte, .budget_patience = 1h});
  std::array floods{Flood(runtime, runtime.cpu(1)), Flood(runtime, runtime.cpu(0))};
  for (const int i : {0, 1})
    runtime.cpu(i).spawn("launcher", [&, i] { floods[i].launch(5 * window, runtime.utility()); });
  runtime.drain();
  CHECK(runtime.ledger() == Ledger{.requested = 10'000, .delivered = 10'000});
}

TEST_CASE("an unprofiled launch never pauses") {
  Runtime runtime({.cpus = EACH_SIZE(), .response_budget = 4 * kibibyte, .budget_patience = 1h});
  Flood flood(runtime, runtime.utility());
  const Hold stall(runtime.utility());
  const UserEvent gate = UserEvent::create();
  std::vector<Event> events(window);
  for (Event& event : events)
    event = runtime.cpus().spawn("empty", [] {}, {.requests = flood.requests, .after = gate});
  gate.trigger();
  Event::merge(events).wait();
  CHECK(runtime.response_backlog() > 4 * kibibyte);
  CHECK(runtime.cpus().spawn("unprofiled", [] { return 1; }).get() == 1);
}

TEST_CASE("responses that wait for their symbols are within the budget too") {
  const CapturedStderr errors;
  Runtime runtime(
      {.cpus = EACH_SIZE(), .response_budget = 16 * kibibyte, .budget_policy = BudgetPolicy::DROP});
  Collector collector(runtime);
  std::size_t peak = 0;
  for (int i = 0; i < 500; ++i) {
    runtime.cpus()
        .spawn("fail", [] { throw 1; }, {.requests = collector.requests<OperationBacktrace>()})
        .wait_faultaware();
    peak = std::max(peak, runtime.response_backlog());
  }
  const std::uint64_t delivered = collector.all().size();
  CHECK(peak <= 16 * kibibyte);
  CHECK(delivered > 0);
  CHECK(runtime.ledger() == Ledger{.requested = 500, .delivered = delivered, .dropped = 500 - delivered});
}

TEST_CASE("a task does not pause for another processor that holds next to none of the backlog") {
  Runtime runtime({.cpus = EACH_SIZE(), .response_budget = 4 * kibibyte, .budget_patience = 1h});
  Flood own(runtime, runtime.cpu(0));
  Flood other(runtime, runtime.utility());
  Hold stall(runtime.utility());
  runtime.io().spawn("lone", [] {}, {.requests = other.requests}).wait();
  const auto launch = [&] {
    for (int i = 0; i < 200; ++i) {
      const Event task = runtime.io().spawn("empty", [] {}, {.requests = own.requests});
      while (!task.has_triggered()) std::this_thread::yield();
    }
  };
  runtime.cpu(0).spawn("launcher", launch).wait();
  stall.release();
  runtime.drain();
  CHECK(runtime.ledger() == Ledger{.requested = 201, .delivered = 201});
}

TEST_CASE("a few lingering responses cannot keep much more memory than the budget") {
  Runtime runtime({.cpus = 1, .response_budget = mebibyte, .budget_policy = BudgetPolicy::DROP});
  const UserEvent gate = UserEvent::create();
  std::size_t lingering = 0;
  const Callback linger = runtime.register_callback("linger", [&](const ProfilingResponse& response) {
    if (!response.user_data().empty()) return;
    ++lingering;
    gate.wait();
  });
  // Each task's two responses nearly fill a chunk of 64 KiB, and only the small one stays.
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), linger).add_measurement<OperationStatus>();
  requests.add_request(*requests.begin()).add_user_data(std::string(60 * kibibyte, 'p'));
  for (int i = 0; i < 500; ++i) {
    runtime.cpus().spawn("task", [] {}, {.requests = requests}).wait();
    settle(runtime.utility());
  }
  CHECK(lingering > 16);
  CHECK(lingering * 64 * kibibyte < 7 * mebibyte);
  gate.trigger();
  runtime.drain();
  const std::uint64_t dropped = runtime.ledger().dropped;
  runtime.cpus().spawn("afterwards", [] {}, {.requests = requests});
  runtime.drain();
  CHECK(runtime.ledger().dropped == dropped);
}

TEST_CASE("a failure goes to stderr if its response no longer fits once it has its symbols") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = 1, .response_budget = 4 * kibibyte, .budget_policy = BudgetPolicy::DROP});
  Collector collector(runtime);
  const auto request =
      collector.request<OperationStatus, OperationBacktrace>().add_user_data(std::string(3200, 'p'));
  runtime.cpus().spawn("fail", [] { throw std::runtime_error("disk on fire"); },
                       {.requests = Collector::set_of(request)});
  CHECK(collector.all().empty());
  CHECK_THAT(errors.text(), mentions("response was dropped") && mentions("disk on fire"));
}
