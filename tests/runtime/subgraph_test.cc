#include <rapidcheck.h>

#include <atomic>
#include <map>
#include <set>

#include "support/instances.h"

namespace {

using enum EventState;
using Events = std::vector<EventId>;

struct SubgraphFixture {
  /// The responses so far, by the name in their identities.
  std::multimap<std::string, OwnedProfilingResponse> responses() {
    std::multimap<std::string, OwnedProfilingResponse> named;
    for (const OwnedProfilingResponse& response : collector.all())
      named.emplace(response.get<OperationIdentity>()->name, response);
    return named;
  }
  std::map<std::string, OperationStatus> statuses() {
    std::map<std::string, OperationStatus> named;
    for (const auto& [name, response] : responses())
      CHECK(named.emplace(name, response.get<OperationStatus>().value()).second);
    return named;
  }

  /// "first", and after it "inner", which holds "second".
  Subgraph<> two_levels(const std::function<void()>& first) const {
    SubgraphDefinition inner;
    inner.add_task(cpus, "second", nothing, {.requests = all});
    SubgraphDefinition outer;
    const Step step = outer.add_task(runtime.cpu(0), "first", first, {.requests = all});
    outer.add_subgraph(Subgraph("inner", inner), {.requests = all, .after = {step}});
    return Subgraph("outer", outer, all);
  }

  CapturedStderr errors;
  Runtime runtime{{.cpus = EACH_SIZE()}};
  Collector collector{runtime};
  Processor cpus = runtime.cpus();
  ProfilingRequestSet all = collector.everything();
};

}  // namespace

TEST_CASE_METHOD(SubgraphFixture, "each instantiation has one enclosing timeline, and its steps name it") {
  SubgraphDefinition definition;
  const Step left = definition.add_task(cpus, "step", nothing, {.requests = all});
  const Step right = definition.add_task(cpus, "step", nothing, {.requests = all});
  definition.add_task(cpus, "step", nothing, {.requests = all, .after = {left, right}});
  const Subgraph subgraph("three", definition);
  const Event first = subgraph.instantiate({.requests = all});
  const Event second = subgraph.instantiate({.requests = all, .after = first});

  const auto named = responses();
  REQUIRE(named.count("three") == 2);
  std::map<EventId, OperationTimeline> enclosing;
  std::map<EventId, int> steps;
  for (auto [found, end] = named.equal_range("three"); found != end; ++found) {
    CHECK(found->second.get<OperationIdentity>()->kind == OperationKind::SUBGRAPH);
    enclosing[found->second.get<OperationFinishEvent>()->finish_event] =
        found->second.get<OperationTimeline>().value();
  }
  for (auto [found, end] = named.equal_range("step"); found != end; ++found) {
    const Events chain = found->second.get<OperationSubgraphInfo>()->subgraph_finish_events;
    REQUIRE(chain.size() == 1);
    ++steps[chain[0]];
    CHECK(found->second.get<OperationIdentity>()->creator == chain[0]);
    const OperationTimeline outer = enclosing.at(chain[0]);
    const OperationTimeline inner = found->second.get<OperationTimeline>().value();
    CHECK(inner.create_time == outer.create_time);
    CHECK(std::ranges::is_sorted(std::array{outer.create_time, outer.ready_time, outer.start_time,
                                            inner.ready_time, inner.start_time, inner.complete_time,
                                            outer.end_time, outer.complete_time}));
  }
  CHECK(steps == std::map<EventId, int>{{first, 3}, {second, 3}});
  CHECK(enclosing.at(first).complete_time <= enclosing.at(second).ready_time);
}

TEST_CASE_METHOD(SubgraphFixture,
                 "steps take fixed arguments, a member of the instantiation's, or all of them") {
  struct Arguments {
    char tag;
    long amount;
    std::array<char, 100> padding;
  };
  std::atomic<long> sum = 0;
  const auto add = runtime.register_task<long>("add", [&](long amount) { sum += amount; });
  const auto add_tag =
      runtime.register_task<Arguments>("add tag", [&](const Arguments& given) { sum += given.tag; });
  const auto add_length =
      runtime.register_task("add length", [&](ByteSpan bytes) { sum += std::ssize(bytes); });

  SubgraphDefinition<long> inner;
  inner.add_task(cpus, add, all_arguments);
  SubgraphDefinition<Arguments> definition;
  definition.add_task(cpus, add, 1'000'000L);
  definition.add_task(cpus, add, &Arguments::amount);
  definition.add_task(cpus, add_tag, all_arguments);
  definition.add_task(cpus, add_length, ByteArray("four").bytes());
  definition.add_task(cpus, "closure", [&](const Arguments& given) { sum += 10 * given.amount; });
  definition.add_subgraph(Subgraph("inner", inner), &Arguments::amount);
  const Subgraph subgraph("sums", definition);

  const UserEvent gate = UserEvent::create();
  subgraph.instantiate({1, 100, {}}, {.after = gate});
  subgraph.instantiate({2, 2000, {}}, {.after = gate});
  gate.trigger();
  runtime.drain();
  CHECK(sum == 2 * 1'000'004 + 12 * 2100 + 3);
}

TEST_CASE_METHOD(SubgraphFixture, "transfers and tasks alternate in a subgraph, whichever was added first") {
  const RegionInstance current = instance_of(runtime.memory(), std::vector{1, 2});
  const RegionInstance next = instance_of(runtime.memory(), std::vector{0, 0});
  SubgraphDefinition definition;
  const Step copy =
      definition.add_transfer("copy", Transfer({0, 1}).copy({next, 0}, {current, 0}), {.requests = all});
  const Step twice = definition.add_task(cpus, "double", [=] {
    for (const int i : {0, 1}) AffineAccessor<int>(next, 0)[i] = 2 * AffineAccessor<int>(current, 0)[i];
  });
  definition.add_dependency(twice, copy);
  const Subgraph subgraph("iteration", definition);
  Event last;
  for (int i = 0; i < 10; ++i) last = subgraph.instantiate({.after = last});

  const std::vector<OwnedProfilingResponse> copies = collector.all();
  CHECK(values_of(current) == std::vector{1024, 2048});
  REQUIRE(copies.size() == 10);
  CHECK(copies.back().get<OperationSubgraphInfo>()->subgraph_finish_events == Events{last});
  CHECK(copies.back().get<OperationMemoryUsage>()->size == 8);
  const OperationIdentity identity = copies.back().get<OperationIdentity>().value();
  CHECK(identity.enabler.exists());
  CHECK(identity.enabler == identity.precondition);
}

TEST_CASE_METHOD(SubgraphFixture,
                 "the definition's requests and the instantiation's are both answered, every time") {
  const Subgraph empty("empty", SubgraphDefinition(),
                       Collector::set_of(collector.request<OperationStatus>().add_user_data("definition")));
  CHECK(empty.instantiate().state() == TRIGGERED);
  empty.instantiate(
      {.requests = Collector::set_of(collector.request<OperationStatus>().add_user_data("own"))});
  std::multiset<std::string> payloads;
  for (const ProfilingResponse& response : collector.all()) payloads.emplace(response.user_text());
  CHECK(payloads == std::multiset<std::string>{"definition", "definition", "own"});
}

TEST_CASE_METHOD(SubgraphFixture, "a nested step names its instantiations, innermost first") {
  const Event outer = two_levels(nothing).instantiate();
  const auto named = responses();
  const ProfilingResponse& inner = named.find("inner")->second;
  CHECK(inner.get<OperationSubgraphInfo>()->subgraph_finish_events == Events{outer});
  CHECK(named.find("second")->second.get<OperationSubgraphInfo>()->subgraph_finish_events ==
        Events{inner.get<OperationFinishEvent>()->finish_event, outer});
}

TEST_CASE("subgraphs nest to any depth, also when they are cancelled") {
  constexpr std::size_t depth = 30'000;
  Runtime runtime({.cpus = 1, .stack_size = 256 << 10});
  Collector collector(runtime);
  const UserEvent gate = UserEvent::create();
  SubgraphDefinition leaf;
  leaf.add_task(runtime.cpu(0), "leaf", [gate] { gate.wait(); }, {.requests = collector.everything()});
  Subgraph nest("level", leaf);
  for (std::size_t level = 1; level < depth; ++level) {
    SubgraphDefinition around;
    around.add_subgraph(nest);
    nest = Subgraph("level", around);
  }
  // On a worker's small stack, which also lets go of the definitions.
  const Event outermost =
      runtime.cpu(0).spawn("start", [nest = std::move(nest)] { return nest.instantiate(); }).get();
  settle(runtime.cpu(0));
  const bool cancelled = GENERATE(false, true);
  runtime.cpu(0).spawn("end", [=] { cancelled ? void(outermost.cancel()) : gate.trigger(); });
  const Events chain = collector.only().get<OperationSubgraphInfo>()->subgraph_finish_events;
  CHECK(chain.size() == depth);
  CHECK(chain.back() == outermost);
  CHECK(outermost.state() == (cancelled ? POISONED : TRIGGERED));
}

TEST_CASE_METHOD(SubgraphFixture, "a failed step cancels those after it, and the instantiation names it") {
  Event failed;
  const Event event = two_levels([&] {
                        failed = this_task::finish_event();
                        throw std::runtime_error("no");
                      }).instantiate();
  const auto status = statuses();
  CHECK(event.state() == POISONED);
  CHECK(status.at("outer").result == OperationStatus::COMPLETED_WITH_ERRORS);
  for (const char* name : {"outer", "inner", "second"}) CHECK(status.at(name).poisoned_event() == failed);
  CHECK(status.at("second").result == OperationStatus::CANCELLED);
}

TEST_CASE_METHOD(SubgraphFixture, "an instantiation that never starts answers for all its steps") {
  const UserEvent gate = UserEvent::create();
  const Event event = two_levels(nothing).instantiate({.after = gate});
  CHECK_THAT(text_of(runtime.drain_for(0s)), mentions("subgraph \"outer\"") && mentions("its precondition"));
  const int cause = GENERATE(0, 1, 2);
  if (cause == 0) gate.cancel();
  if (cause == 1) CHECK(event.cancel("why"));
  if (cause == 2) runtime.shutdown();
  CHECK(event.state() == POISONED);
  const auto status = statuses();
  CHECK(status.size() == 4);
  for (const auto& [name, each] : status) {
    CHECK(each.result == OperationStatus::CANCELLED);
    CHECK(each.error_code == (cause == 0 ? Faults::ERROR_POISONED_PRECONDITION : Faults::ERROR_CANCELLED));
  }
  CHECK(runtime.ledger() == Ledger{.requested = 4, .delivered = 4});
}

TEST_CASE_METHOD(SubgraphFixture,
                 "cancelling an instantiation unwinds its blocked steps and starts no more") {
  const Event event = two_levels([] { UserEvent::create().wait(); }).instantiate();
  settle(runtime.cpu(0));
  CHECK(event.cancel("why"));
  CHECK(!event.cancel());
  const auto status = statuses();
  const auto cancelled = [](OperationStatus::Result result) {
    return OperationStatus{result, Faults::ERROR_CANCELLED, ByteArray("why")};
  };
  CHECK(status.at("outer") == cancelled(OperationStatus::TERMINATED_EARLY));
  CHECK(status.at("first") == cancelled(OperationStatus::TERMINATED_EARLY));
  CHECK(status.at("inner") == cancelled(OperationStatus::CANCELLED));
  CHECK(status.at("second") == cancelled(OperationStatus::CANCELLED));
}

TEST_CASE_METHOD(SubgraphFixture, "an instantiation that races its cancellation settles each step once") {
  const Subgraph subgraph = two_levels(nothing);
  for (int round = 0; round < 1000; ++round) {
    const UserEvent gate = UserEvent::create();
    const Event event = subgraph.instantiate({.after = gate});
    cpus.spawn("open", [gate] { gate.trigger(); });
    burn(Duration(round * 37 % 30'000));
    const bool cancelled = event.cancel();
    const auto status = statuses();
    REQUIRE(status.size() == 4);
    REQUIRE(status.at("outer").succeeded() == !cancelled);
    REQUIRE(event.state() == (cancelled ? POISONED : TRIGGERED));
  }
}

TEST_CASE_METHOD(SubgraphFixture, "a step's priority is added to its instantiation's") {
  std::vector<int> order;
  SubgraphDefinition<int> definition;
  for (const int priority : {0, 10}) {
    definition.add_task(runtime.cpu(0), "note",
                        [&order, priority](int base) { order.push_back(base + priority); },
                        {.priority = priority});
  }
  const Subgraph subgraph("pair", definition);
  Hold hold(runtime.cpu(0));
  for (const int base : {0, 5}) subgraph.instantiate(base, {.priority = base});
  hold.release();
  runtime.drain();
  CHECK(order == std::vector{15, 10, 5, 0});
}

TEST_CASE_METHOD(SubgraphFixture, "standing requests reach instantiations and their steps") {
  SubgraphDefinition definition;
  definition.add_task(cpus, "step", nothing);
  const UserEvent gate = UserEvent::create();
  const Subgraph subgraph("whole", definition);
  subgraph.instantiate({.after = gate});
  runtime.add_standing_request(collector.request<OperationIdentity, OperationTimeline>());
  subgraph.instantiate();
  gate.trigger();
  const auto named = responses();
  CHECK(named.count("whole") == 1);
  CHECK(named.count("step") == 2);
  for (const auto& [name, response] : named) CHECK(response.get<OperationTimeline>()->is_valid());
}

TEST_CASE_METHOD(SubgraphFixture, "an instantiation keeps its subgraph, and lets go before its event fires") {
  auto captured = std::make_shared<int>();
  const std::weak_ptr<int> watched = captured;
  const UserEvent gate = UserEvent::create();
  const Event event = two_levels([captured = std::move(captured)] {}).instantiate({.after = gate});
  CHECK(!watched.expired());
  gate.trigger();
  event.wait();
  CHECK(watched.expired());
}

TEST_CASE_METHOD(SubgraphFixture, "a definition is refused for a cycle, and for whatever a launch would be") {
  const auto refused = [](const std::function<void(SubgraphDefinition<>&)>& define,
                          const std::string& cause) {
    SubgraphDefinition definition;
    CHECK_REFUSED((define(definition), Subgraph("bad", definition)), UsageError, cause);
  };
  refused(
      [&](auto& definition) {
        const Step a = definition.add_task(cpus, "a", nothing);
        const Step b = definition.add_task(cpus, "b", nothing, {.after = {a}});
        const Step c = definition.add_task(cpus, "c", nothing, {.after = {b}});
        definition.add_task(cpus, "d", nothing, {.after = {a, b, c, c}});
        definition.add_dependency(c, b);
      },
      R"(subgraph "bad" has a cycle: "b" waits for "c", which waits for "b")");
  refused(
      [&](auto& definition) {
        const Step a = definition.add_task(cpus, "a", nothing);
        definition.add_dependency(a, a);
      },
      R"("a" waits for "a")");
  refused(
      [&](auto& definition) {
        definition.add_task(cpus, "a", nothing);
        definition.add_task(cpus, "b", nothing,
                            {.after = {SubgraphDefinition().add_task(cpus, "foreign", nothing)}});
      },
      "not of this definition");
  refused([&](auto& definition) { definition.add_task(Processor(), "a", nothing); },
          "no processor was named");
  refused([&](auto& definition) { definition.add_task(cpus, RegisteredTask<int>{{999'999}}, 1); },
          "was not registered");
  refused([&](auto& definition) { definition.add_subgraph(Subgraph()); }, "has no definition");
  refused(
      [&](auto& definition) {
        definition.add_task(cpus, "a", nothing, {.requests = Collector::set_of({cpus, {999'999}})});
      },
      "callback 999999");
}

TEST_CASE("a subgraph of an earlier runtime is refused") {
  Subgraph old;
  {
    const Runtime runtime({.cpus = 1});
    old = Subgraph("old", SubgraphDefinition());
  }
  const Runtime runtime({.cpus = 1});
  CHECK_REFUSED(old.instantiate(), UsageError, "made for an earlier runtime");
}

TEST_CASE_METHOD(SubgraphFixture,
                 "random subgraphs run exactly the steps whose predecessors succeeded, and in order") {
  CHECK(rc::check([&] {
    const auto size = *rc::gen::inRange<std::size_t>(1, 40);
    std::vector<std::atomic<int>> runs(size);
    std::atomic<bool> in_order = true;
    std::vector<bool> should_run;
    std::vector<bool> succeeds;
    std::vector<Step> steps;
    SubgraphDefinition<int> definition;
    for (std::size_t i = 0; i < size; ++i) {
      std::vector<std::size_t> before(i == 0 ? 0 : *rc::gen::inRange<std::size_t>(0, 4));
      for (std::size_t& index : before) index = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, i));
      const bool throws = *rc::gen::resize(100, rc::gen::inRange(0, 20)) == 0;
      should_run.push_back(
          std::ranges::all_of(before, [&](std::size_t index) -> bool { return succeeds[index]; }));
      succeeds.push_back(should_run.back() && !throws);
      const auto body = [&runs, &in_order, i, before, throws](int round) {
        if (std::ranges::any_of(before, [&](std::size_t index) { return runs[index] != round; }))
          in_order = false;
        ++runs[i];
        if (throws) throw std::runtime_error("planned");
      };
      steps.push_back(
          definition.add_task(cpus, "random", body, {.requests = collector.requests<OperationStatus>()}));
      for (const std::size_t index : before) definition.add_dependency(steps[index], steps[i]);
    }
    const Subgraph subgraph("random", definition);
    for (const int round : {1, 2}) {
      const bool succeeded = subgraph.instantiate(round).wait_faultaware() == WaitResult::TRIGGERED;
      RC_ASSERT(succeeded == (std::ranges::count(succeeds, false) == 0));
    }
    RC_ASSERT(collector.all().size() == 2 * size);
    RC_ASSERT(in_order.load());
    for (std::size_t i = 0; i < size; ++i) RC_ASSERT(runs[i].load() == (should_run[i] ? 2 : 0));
  }));
}
