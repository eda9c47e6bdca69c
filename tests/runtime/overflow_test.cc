// Responses that do not fit in memory, and callbacks that come and go for ever.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "support/harness.h"
#include "support/sanitizers.h"

namespace {

const Config impatient{.cpus = 1, .response_budget = std::size_t{64} << 10U, .budget_patience = 0s};

/// Launches tasks whose responses carry their numbers, and keeps those in order of arrival.
struct NumberedTasks {
  explicit NumberedTasks(Runtime& owner) : runtime(owner) {}

  Event launch(int count, int priority = 0, Event after = {}) {
    Event last;
    for (int i = 0; i < count; ++i) {
      ProfilingRequestSet requests;
      requests.add_request(runtime.utility(), callback)
          .add_measurement<OperationStatus>()
          .add_user_data(Numbered{launched++, {}})
          .set_priority(priority);
      last = runtime.cpu(0).spawn("numbered", [] {}, {.requests = requests, .after = after});
      if (!after.exists() && i % 500 == 0) last.wait();
    }
    return last;
  }

  bool are_in_order() const { return std::ranges::is_sorted(arrived) && std::ssize(arrived) == launched; }

  struct Numbered {
    int number;
    std::array<char, 1000> ballast;
  };

  Runtime& runtime;
  int launched = 0;
  std::vector<int> arrived;
  Callback callback = runtime.register_callback("numbers", [this](const ProfilingResponse& response) {
    arrived.push_back(response.user_data<Numbered>().number);
  });
};

/// Lowers one of the process's soft limits for a time.
class Lowered {
 public:
  Lowered(decltype(RLIMIT_AS) resource, rlim_t value) : resource_(resource) {
    getrlimit(resource, &before_);
    const rlimit lowered{value, before_.rlim_max};
    setrlimit(resource, &lowered);
  }
  ~Lowered() { setrlimit(resource_, &before_); }

 private:
  decltype(RLIMIT_AS) resource_;
  rlimit before_{};
};

}  // namespace

TEST_CASE("behind a stalled callback, memory stays bounded and every response comes in order") {
  const CapturedStderr errors;
  Runtime runtime(impatient);
  NumberedTasks tasks(runtime);
  Hold stall(runtime.utility());
  tasks.launch(1000).wait();
  const std::size_t before = resident_bytes();
  tasks.launch(30'000).wait();
  if (!DEBRIEF_UNDER_SANITIZER) CHECK(resident_bytes() < before + (std::size_t{4} << 20U));
  CHECK(runtime.response_backlog() <= impatient.response_budget * 9 / 8);
  stall.release();
  tasks.launch(1000);
  runtime.drain();
  CHECK(tasks.are_in_order());
  CHECK(runtime.ledger() == Ledger{.requested = 32'000, .delivered = 32'000});
}

TEST_CASE("an urgent response goes before those that have overflowed") {
  const CapturedStderr errors;
  Runtime runtime(impatient);
  NumberedTasks tasks(runtime);
  Hold stall(runtime.utility());
  tasks.launch(1000);
  tasks.launch(1, 5).wait();
  stall.release();
  runtime.drain();
  REQUIRE(tasks.arrived.size() == 1001);
  CHECK(tasks.arrived.front() == 1000);
}

TEST_CASE("a task that launches and waits in turn lets its own processor's callbacks catch up") {
  Runtime runtime(impatient);
  NumberedTasks tasks(runtime);
  const auto most_behind = [&] {
    long behind = 0;
    for (int round = 0; round < 200; ++round) {
      const UserEvent go = UserEvent::create();
      const Event last = tasks.launch(20, 0, go);
      runtime.utility().spawn("go",
                              [=] {
                                go.trigger();
                                while (!last.has_triggered()) {
                                }
                              },
                              {.priority = 2});
      last.wait();
      behind = std::max(behind, tasks.launched - std::ssize(tasks.arrived));
    }
    return behind;
  };
  CHECK(runtime.utility().spawn("scheduler", most_behind, {.priority = 1}).get() < 100);
  runtime.drain();
  CHECK(tasks.are_in_order());
}

TEST_CASE("a stream of responses that never lets the overflow empty starves no task") {
  Runtime runtime(impatient);
  bool has_task_run = false;
  ProfilingRequestSet requests;
  const Callback callback = runtime.register_callback("again", [&](const ProfilingResponse&) {
    if (has_task_run) return;
    const Event next = runtime.cpus().spawn("next", [] {}, {requests});
    while (!next.has_triggered()) std::this_thread::yield();
  });
  requests.add_request(runtime.utility(), callback).add_measurement<OperationStatus>();
  const CapturedStderr errors;
  Hold stall(runtime.utility());
  for (int i = 0; i < 2000; ++i) runtime.cpus().spawn("first", [] {}, {requests}).wait();
  runtime.utility().spawn("task", [&] { has_task_run = true; });
  stall.release();
  CHECK(runtime.drain_for(150s));
  CHECK(runtime.ledger().delivered == runtime.ledger().requested);
}

TEST_CASE("without room in a file either, responses are dropped and counted, and the program goes on") {
  const CapturedStderr errors;
  Runtime runtime(impatient);
  NumberedTasks tasks(runtime);
  Hold stall(runtime.utility());
  {
    const Lowered small_files(RLIMIT_FSIZE, std::size_t{256} << 10U);
    tasks.launch(2000).wait();
  }
  stall.release();
  runtime.drain();
  const Ledger ledger = runtime.ledger();
  CHECK(ledger.dropped > 1000);
  CHECK(ledger ==
        Ledger{.requested = 2000, .delivered = tasks.arrived.size(), .dropped = 2000 - tasks.arrived.size()});
  CHECK_THAT(errors.text(), mentions("no room for it"));
}

TEST_CASE("responses for which the system has no memory are settled all the same") {
  SKIP_IF(DEBRIEF_UNDER_SANITIZER ? "a sanitizer rules out a cap on memory" : "");
  const CapturedStderr errors;
  Runtime runtime({.cpus = 1});
  NumberedTasks tasks(runtime);
  Hold stall(runtime.utility());
  const UserEvent go = UserEvent::create();
  const Event last = tasks.launch(20'000, GENERATE(0, 1), go);
  {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const Lowered no_more(RLIMIT_AS, pages * static_cast<rlim_t>(getpagesize()));
    go.trigger();
    last.wait();
  }
  CHECK(runtime.response_backlog() < std::size_t{1} << 20U);
  stall.release();
  runtime.drain();
  CHECK(runtime.ledger().delivered == tasks.arrived.size());
  CHECK(runtime.ledger().delivered + runtime.ledger().dropped == 20'000);
}

TEST_CASE("the ledger counts the callbacks that threw") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = 1});
  int calls = 0;
  const Callback callback = runtime.register_callback("odd", [&](const ProfilingResponse&) {
    if (++calls % 2 == 1) throw std::runtime_error("odd");
  });
  runtime.add_standing_request(
      ProfilingRequest(runtime.utility(), callback).add_measurement<OperationStatus>());
  for (int i = 0; i < 5; ++i) runtime.cpus().spawn("task", [] {});
  runtime.drain();
  CHECK(runtime.ledger() == Ledger{.requested = 5, .delivered = 5, .threw = 3});
  CHECK_THAT(text_of(runtime.ledger()), mentions("the callbacks of 3 threw"));
}

TEST_CASE("retired callbacks keep no memory, and a request for one never reaches another") {
  const CapturedStderr errors;
  Runtime runtime({.cpus = 1});
  int calls = 0;
  const auto count = [&](const ProfilingResponse&) { ++calls; };
  const auto come_and_go = [&](int callbacks) {
    for (int i = 0; i < callbacks; ++i)
      static_cast<void>(runtime.register_callback("callback " + std::to_string(i), count));
  };
  const Callback lasting = runtime.register_callback("lasting", count);
  const CallbackId first = runtime.register_callback("first", count).id();
  come_and_go(5000);
  const std::size_t before = resident_bytes();
  come_and_go(100'000);
  if (!DEBRIEF_UNDER_SANITIZER) CHECK(resident_bytes() < before + 200'000);

  std::vector<Callback> live(5000);
  for (Callback& each : live) each = runtime.register_callback("live", count);
  ProfilingRequestSet requests;
  for (const CallbackId id : {first, lasting.id(), live.back().id()})
    requests.add_request(runtime.utility(), id).add_measurement<OperationStatus>();
  runtime.cpus().spawn("task", [] {}, {requests});
  runtime.drain();
  CHECK(calls == 2);
  CHECK(runtime.ledger() == Ledger{.requested = 3, .delivered = 2, .dropped = 1});
}
