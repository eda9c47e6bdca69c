#include <algorithm>

#include "support/harness.h"

namespace {

struct StandingFixture {
  void launch(std::string_view name, int count = 1) const {
    for (int i = 0; i < count; ++i) runtime.cpus().spawn(name, [] {});
  }
  std::vector<std::string> names() {
    std::vector<std::string> found;
    for (const auto& response : collector.all())
      found.push_back(response.get<OperationIdentity>().value().name);
    std::ranges::sort(found);
    return found;
  }

  Runtime runtime{{.cpus = EACH_SIZE()}};
  Collector collector{runtime};
  ProfilingRequest identity = collector.request<OperationIdentity>();
};

using Names = std::vector<std::string>;

}  // namespace

TEST_CASE_METHOD(StandingFixture,
                 "a standing request is attached to the launches between adding and removing it") {
  const UserEvent gate = UserEvent::create();
  runtime.cpus().spawn("before", [] {}, {.after = gate});
  const StandingRequestId id = runtime.add_standing_request(identity);
  runtime.cpus().spawn("gated", [] {}, {.after = gate});
  runtime.cpus().spawn("parent", [&] { launch("child"); }).wait();
  CHECK(runtime.remove_standing_request(id));
  CHECK_FALSE(runtime.remove_standing_request(id));
  launch("after");
  gate.trigger();
  CHECK(names() == Names{"child", "gated", "parent"});
}

TEST_CASE_METHOD(StandingFixture, "a standing request comes on top of a task's own") {
  runtime.add_standing_request(identity);
  runtime.cpus().spawn("both", [] {}, {.requests = Collector::set_of(identity)});
  CHECK(names() == Names{"both", "both"});
}

TEST_CASE_METHOD(StandingFixture, "a standing request can take one in N of the tasks with a name") {
  runtime.add_standing_request(identity, {.name = "solve", .one_in = 10});
  for (const Processor processor : runtime.cpus().members())
    processor.spawn("launcher", [&] { launch("solve", 250); });
  launch("solver", 30);
  const std::size_t expected = 25 * runtime.cpus().members().size();
  CHECK(names() == Names(expected, "solve"));
  CHECK(runtime.ledger().requested == expected);
}

TEST_CASE("the runtime feeds live statistics and a cost model, which may go before it") {
  Runtime runtime({.cpus = EACH_SIZE()});
  {
    const LiveStatistics statistics;
    const CostModel model;
    runtime.feed(statistics);
    runtime.feed(model, {.name = "sized"});
    for (int i = 0; i < 20; ++i) {
      runtime.cpus().spawn("sized", [] {}, {.size = 7});
      runtime.cpus().spawn("other", [i] {
        if (i < 2) this_task::report_fault(1, "planted");
      });
    }
    runtime.drain();
    const StatisticsSnapshot snapshot = statistics.whole();
    CHECK(snapshot.find("sized")->running.count() == 20);
    CHECK(snapshot.find("other")->failures == 2);
    CHECK(model.predict("sized", 7));
    CHECK(!model.predict("other"));
  }
  runtime.cpus().spawn("sized", [] {});
  runtime.drain();
  CHECK(runtime.ledger() == Ledger{.requested = 62, .delivered = 62});
}

TEST_CASE("a sample has the first and one of each run, and no period hides from it") {
  constexpr std::size_t runs = 1500;
  const std::size_t one_in = GENERATE(2, 3, 8, 10);
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  runtime.add_standing_request(collector.request<OperationIdentity>(), {.one_in = one_in});
  for (std::size_t i = 0; i < runs * one_in; ++i) runtime.cpus().spawn(std::to_string(i), [] {});
  std::vector<std::size_t> picked;
  for (const auto& response : collector.all())
    picked.push_back(std::stoul(response.get<OperationIdentity>().value().name));
  std::ranges::sort(picked);
  REQUIRE(picked.size() == runs);
  CHECK(picked.front() == 0);
  CHECK(std::ranges::adjacent_find(picked, {}, [&](std::size_t i) { return i / one_in; }) == picked.end());
  for (std::size_t period = 2; period <= 100; ++period) {
    std::vector<std::size_t> by_kind(period);
    for (const std::size_t i : picked) ++by_kind[i % period];
    INFO(period);
    CHECK(std::ranges::min(by_kind) > runs / period / 8);
  }
}

TEST_CASE_METHOD(StandingFixture, "a standing request can take only the slow") {
  runtime.add_standing_request(ProfilingRequest(identity).only_if_slower_than(2ms), {.name = "slow"});
  runtime.add_standing_request(ProfilingRequest(identity).only_if_slower_than(1h));
  runtime.cpus().spawn("slow", [] { burn(3ms); });
  runtime.cpus().spawn("slow", [] {}, {.after = UserEvent::create()}).cancel();
  launch("fast", 10);
  CHECK(names() == Names{"slow"});
  CHECK(runtime.ledger() == Ledger{.requested = 14, .delivered = 1, .suppressed = 13});
}

TEST_CASE_METHOD(StandingFixture, "a standing request ends with its callback") {
  {
    const Collector brief(runtime);
    runtime.add_standing_request(brief.request<OperationStatus>());
  }
  launch("later");
  runtime.drain();
  CHECK(runtime.ledger() == Ledger());
}

TEST_CASE_METHOD(StandingFixture,
                 "a standing request that does not fit is dropped, and the launch succeeds") {
  const CapturedStderr errors;
  ProfilingRequestSet full;
  for (std::size_t i = 0; i < limits::requests_per_set; ++i) full.add_request(identity);
  runtime.add_standing_request(identity);
  runtime.cpus().spawn("full", [] {}, {.requests = full});
  runtime.drain();
  CHECK(runtime.ledger() == Ledger{.requested = 1025, .delivered = 1024, .dropped = 1});
  CHECK_THAT(errors.text(), mentions("standing request was dropped"));
}
