// What transfers report, how they fail, and how they keep their instances.
#include <cmath>
#include <limits>

#include "support/instances.h"

namespace {

using enum EventState;
using Ints = std::vector<int>;
using Entry = OperationCopyInfo::InstInfo;

struct TransferFixture {
  RegionInstance ints(const Ints& values) const { return instance_of(memory, values); }
  Event launch(const Transfer& transfer, Event after = {}) const {
    return transfer.launch("subject", {.requests = collector.everything(), .after = after});
  }
  Transfer plain_copy() const { return Transfer(four).copy({source, 0}, {target, 0}); }
  Processor channel() const { return runtime.processors(ProcessorKind::CHANNEL).at(0); }

  /// The transfer, after a part that would have been fine, fails and leaves the target as it was.
  void expect_failure(const std::function<void(Transfer&)>& add_part, const std::string& cause) {
    Transfer transfer = plain_copy();
    add_part(transfer);
    const Event event = launch(transfer);
    const OwnedProfilingResponse response = collector.only();
    const OperationStatus status = response.get<OperationStatus>().value();
    CHECK(event.state() == POISONED);
    CHECK(status.result == OperationStatus::TERMINATED_EARLY);
    CHECK(status.error_code == Faults::ERROR_BAD_TRANSFER);
    CHECK_THAT(std::string(status.error_details.text()), mentions(cause));
    CHECK(!response.get<OperationTimeline>()->run_time());
    CHECK(values_of(target) == Ints{0, 0, 0, 0});
  }

  template <class T>
  T reduced(Reduction reduction, T into, T from) const {
    const RegionInstance result = instance_of(memory, std::vector{into});
    Transfer({0, 0})
        .reduce({instance_of(memory, std::vector{from}), 0}, {result, 0}, reduction)
        .launch("reduce")
        .wait();
    return values_of<T>(result).at(0);
  }

  CapturedStderr errors;
  Runtime runtime{{.cpus = EACH_SIZE(), .memory_size = 1 << 20}};
  Collector collector{runtime};
  Memory memory = runtime.memory();
  Memory other = runtime.create_memory(4096);
  Rect four{0, 3};
  RegionInstance source = ints({1, 2, 3, 4});
  RegionInstance target = instance_of(other, Ints{0, 0, 0, 0});
};

}  // namespace

TEST_CASE_METHOD(TransferFixture, "a copy reports its times, memories, instances and bytes") {
  const Event producer = runtime.cpus().spawn("producer", [] {});
  const Event event = launch(plain_copy(), producer);
  const OwnedProfilingResponse response = collector.only();
  CHECK(values_of(target) == Ints{1, 2, 3, 4});
  CHECK(response.get<OperationStatus>()->succeeded());
  CHECK(response.get<OperationFinishEvent>()->finish_event == event);
  const OperationIdentity identity = response.get<OperationIdentity>().value();
  CHECK(identity.name == "subject");
  CHECK(identity.kind == OperationKind::TRANSFER);
  CHECK(identity.precondition == producer);
  const OperationTimeline times = response.get<OperationTimeline>().value();
  CHECK(times.is_valid());
  CHECK(std::ranges::is_sorted(
      std::array{times.create_time, times.ready_time, times.start_time, times.end_time}));
  CHECK(times.end_time == times.complete_time);
  CHECK(response.get<OperationMemoryUsage>() == OperationMemoryUsage{memory, other, 16});
  const Entry entry{{source}, {target}, {0},     {0}, {}, {}, 0, 0, OperationCopyInfo::COPY,
                    1,        {memory}, {other}, 16};
  CHECK(response.get<OperationCopyInfo>()->inst_info == std::vector{entry});
}

TEST_CASE_METHOD(TransferFixture, "one copy of three instance pairs, one of them staged, is answered once") {
  Ints buffer{1, 2, 3, 4, 5};
  const auto window = [&](std::size_t first) {
    return other.wrap_instance("window", {four, {Field::of<int>(7)}},
                               std::as_writable_bytes(std::span(buffer).subspan(first)));
  };
  const RegionInstance low = window(0);
  const RegionInstance high = window(1);
  const RegionInstance wide = instance_of(memory, std::vector<double>{1, 2, 3, 4});
  const RegionInstance wide_target = instance_of(memory, std::vector<double>(4));
  launch(plain_copy().copy({low, 7}, {high, 7}).copy({wide, 0}, {wide_target, 0}));

  const OwnedProfilingResponse response = collector.only();
  CHECK(buffer == Ints{1, 1, 2, 3, 4});
  CHECK(response.get<OperationMemoryUsage>()->size == 16 + 16 + 32);
  constexpr auto copy = OperationCopyInfo::COPY;
  CHECK(response.get<OperationCopyInfo>()->inst_info ==
        std::vector<Entry>{{{source}, {target}, {0}, {0}, {}, {}, 0, 0, copy, 1, {memory}, {other}, 16},
                           {{low}, {high}, {7}, {7}, {}, {}, 0, 0, copy, 2, {other}, {other}, 16},
                           {{wide}, {wide_target}, {0}, {0}, {}, {}, 0, 0, copy, 1, {memory}, {memory}, 32}});
  CHECK(runtime.ledger() == Ledger{.requested = 1, .delivered = 1});
}

TEST_CASE_METHOD(TransferFixture,
                 "plain fields of one size and instance pair share an entry, and other parts do not") {
  const InstanceLayout layout{four,
                              {Field::of<int>(1), Field::of<int>(2), Field::of<long>(3), Field::of<int>(4)}};
  const RegionInstance from = memory.create_instance("from", layout);
  const RegionInstance to = other.create_instance("to", layout);
  launch(Transfer(four)
             .copy({from, 1}, {to, 2})
             .copy({from, 3}, {to, 3})
             .copy({from, 2}, {to, 1})
             .fill({to, 4}, 5)
             .reduce({from, 4}, {to, 4}, Reduction::sum<int>()));
  const std::vector<Entry> entries = collector.only().get<OperationCopyInfo>()->inst_info;
  REQUIRE(entries.size() == 4);
  CHECK(entries[0].src_fields == Ints{1, 2});
  CHECK(entries[0].dst_fields == Ints{2, 1});
  CHECK(entries[0].src_insts == std::vector<InstanceId>{from});
  CHECK(entries[0].bytes == 32);
  CHECK(entries[1].src_fields == Ints{3});
  CHECK(entries[2] == Entry{{}, {to}, {}, {4}, {}, {}, 0, 0, OperationCopyInfo::FILL, 1, {}, {other}, 16});
  CHECK(entries[3].request_type == OperationCopyInfo::REDUCE);
}

TEST_CASE_METHOD(TransferFixture,
                 "a gather from two memories names both sources and its indices, and a scatter its targets") {
  const RegionInstance upper = other.create_instance("upper", {{4, 5}, {Field::of<int>(9)}});
  Transfer({4, 5}).fill({upper, 9}, 50).launch("fill").wait();
  const RegionInstance indices = ints({5, 0, 3, 4});

  launch(Transfer(four).gather({{source, 0}, {upper, 9}}, {indices, 0}, {target, 0}));
  const OwnedProfilingResponse gather = collector.only();
  CHECK(values_of(target) == Ints{50, 1, 4, 50});
  CHECK(gather.get<OperationMemoryUsage>() == OperationMemoryUsage{{}, other, 16});
  CHECK(gather.get<OperationCopyInfo>()->inst_info.at(0) == Entry{{source, upper},
                                                                  {target},
                                                                  {0, 9},
                                                                  {0},
                                                                  indices,
                                                                  {},
                                                                  0,
                                                                  0,
                                                                  OperationCopyInfo::COPY,
                                                                  1,
                                                                  {memory, other},
                                                                  {other},
                                                                  16});

  launch(Transfer(four).scatter({ints({6, 7, 8, 9}), 0}, {indices, 0}, {{source, 0}, {upper, 9}}));
  const OwnedProfilingResponse scatter = collector.only();
  CHECK(values_of(source) == Ints{7, 2, 3, 8});
  CHECK(values_of(upper, 9) == Ints{9, 6});
  CHECK(scatter.get<OperationMemoryUsage>() == OperationMemoryUsage{memory, {}, 16});
  CHECK(scatter.get<OperationCopyInfo>()->inst_info.at(0).dst_indirection_inst == indices);
  CHECK(scatter.get<OperationCopyInfo>()->inst_info.at(0).dst_memories ==
        std::vector<MemoryId>{memory, other});
}

TEST_CASE_METHOD(TransferFixture, "an empty transfer succeeds with zero bytes") {
  const RegionInstance none = ints({});
  for (const Transfer& transfer : {Transfer(four), Transfer({1000, 999}).copy({source, 0}, {none, 0})}) {
    launch(transfer);
    const OwnedProfilingResponse response = collector.only();
    CHECK(response.get<OperationStatus>()->succeeded());
    CHECK(response.get<OperationMemoryUsage>()->size == 0);
    CHECK(response.has_measurement<OperationCopyInfo>());
  }
}

TEST_CASE_METHOD(TransferFixture,
                 "a transfer that does not suit its instances names the cause and writes nothing") {
  const RegionInstance doubles = instance_of(memory, std::vector<double>(4));
  expect_failure(
      [&](Transfer& t) {
        t.copy({ints({1, 2, 3}), 0}, {target, 0});
      },
      "out of the bounds (0, 0, 0) to (2, 0, 0)");
  expect_failure([&](Transfer& t) { t.fill({ints({1, 2, 3}), 0}, 1); }, "out of the bounds");
  expect_failure([&](Transfer& t) { t.copy({source, 5}, {target, 0}); }, "has no field 5");
  expect_failure(
      [&](Transfer& t) {
        t.copy({doubles, 0}, {target, 0});
      },
      "holds int32, but field 0 of " + text_of(doubles));
  expect_failure(
      [&](Transfer& t) {
        t.copy({doubles, 0, 8}, {target, 0});
      },
      "has values of 4 bytes, but field 0 of " + text_of(doubles));
  expect_failure([&](Transfer& t) { t.copy({doubles, 0}, {target, 0, 8}); }, "so 8 cannot be moved");
  expect_failure([&](Transfer& t) { t.fill({doubles, 0, 8}, 0); }, "the value to fill it with has 4");
  expect_failure(
      [&](Transfer& t) {
        t.reduce({source, 0}, {doubles, 0}, Reduction::sum<int>());
      },
      "target of reduction \"sum of int32\"");
  expect_failure(
      [&](Transfer& t) {
        t.gather({{source, 0}}, {source, 0, 2}, {target, 0});
      },
      "an index has 4, 8 or 24");
  CHECK(errors.text().empty());
}

TEST_CASE_METHOD(TransferFixture, "a bad index fails a gather or a scatter before anything is written") {
  const RegionInstance indices = ints({0, 1, 2, GENERATE(-1, 4, std::numeric_limits<int>::max())});
  expect_failure(
      [&](Transfer& t) {
        t.gather({{source, 0}}, {indices, 0}, {target, 0});
      },
      "at (3, 0, 0), which is out of the bounds");
  expect_failure(
      [&](Transfer& t) {
        t.scatter({source, 0}, {indices, 0}, {{target, 0}});
      },
      "at (3, 0, 0), which is out of the bounds");
}

TEST_CASE_METHOD(TransferFixture, "a transfer of an instance without storage fails") {
  const RegionInstance gone = ints({1, 2, 3, 4});
  gone.destroy();
  expect_failure([&](Transfer& t) { t.copy({gone, 0}, {target, 0}); }, text_of(gone) + " has been destroyed");
  const UserEvent gate = UserEvent::create();
  const RegionInstance waiting = memory.create_instance("waiting", {four, {{0, 4}}}, {.after = gate});
  expect_failure([&](Transfer& t) { t.fill({waiting, 0}, 1); }, "wait until it is ready");
  gate.cancel();
  expect_failure([&](Transfer& t) { t.fill({waiting, 0}, 1); }, "its allocation failed");

  source.destroy();  // The failures have left no pin behind.
  CHECK(memory.used() == 0);
}

TEST_CASE_METHOD(TransferFixture, "a failed transfer that no request reports goes to stderr") {
  CHECK(Transfer(four).fill({target, 3}, 1).launch("halo").wait_faultaware() == WaitResult::POISONED);
  CHECK(errors.lines() == 1);
  CHECK_THAT(errors.text(), mentions("transfer \"halo\"") && mentions("has no field 3"));
}

TEST_CASE_METHOD(TransferFixture,
                 "a transfer that is ready keeps the storage of an instance that is destroyed") {
  const RegionInstance doomed =
      instance_of(other, Ints(1000, 6), {.requests = collector.requests<InstanceStatus>()});
  Hold hold(channel());
  const Event copied = Transfer(four).copy({doomed, 0}, {target, 0}).launch("copy");
  doomed.destroy();
  CHECK_REFUSED(doomed.layout(), UsageError, "has been destroyed");
  const RegionInstance heir = other.create_instance("heir", {Rect::of_size(1000), {{0, 4}}});
  CHECK(heir.ready().state() == PENDING);
  CHECK(runtime.ledger().outstanding() == 1);

  const bool cancelled = GENERATE(false, true);
  if (cancelled) CHECK(copied.cancel());
  hold.release();
  copied.wait_faultaware();
  CHECK(heir.ready().state() == TRIGGERED);
  CHECK(values_of(target) == Ints(4, cancelled ? 0 : 6));
  CHECK(collector.only().get<InstanceStatus>()->result == InstanceStatus::DESTROYED_SUCCESSFULLY);
}

TEST_CASE_METHOD(TransferFixture,
                 "a transfer that is still waiting keeps nothing, and fails if its instance goes") {
  const UserEvent gate = UserEvent::create();
  launch(plain_copy(), gate);
  source.destroy();
  CHECK(memory.used() == 0);
  gate.trigger();
  CHECK(collector.only().get<OperationStatus>()->error_code == Faults::ERROR_BAD_TRANSFER);
}

TEST_CASE_METHOD(TransferFixture, "a transfer that never starts says what it would have moved") {
  const UserEvent gate = UserEvent::create();
  const Event event = launch(plain_copy(), gate);
  const bool poisoned = GENERATE(false, true);
  CHECK((poisoned ? gate.cancel() : event.cancel("no need")));
  CHECK(event.state() == POISONED);
  const OwnedProfilingResponse response = collector.only();
  CHECK(response.get<OperationStatus>()->result == OperationStatus::CANCELLED);
  CHECK(response.get<OperationStatus>()->error_code ==
        (poisoned ? Faults::ERROR_POISONED_PRECONDITION : Faults::ERROR_CANCELLED));
  CHECK_THAT(response.why_absent<OperationMemoryUsage>().explanation,
             mentions("4 points, 4 bytes each from field 0 of " + text_of(source) + " to field 0 of " +
                      text_of(target)));
  CHECK(values_of(target) == Ints{0, 0, 0, 0});
}

TEST_CASE_METHOD(TransferFixture, "cancelling a transfer that has started has no effect") {
  std::latch started(1);
  std::latch go_on(1);
  const Reduction slow = runtime.register_reduction<int>("slow", [&](int& into, int from) {
    started.count_down();
    go_on.wait();
    into += from;
  });
  const Event event = Transfer({3, 3}).reduce({source, 0}, {target, 0}, slow).launch("slow");
  started.wait();
  CHECK_THAT(text_of(runtime.drain_for(0s)),
             mentions("transfer \"slow\"") && mentions("is running on channel 0"));
  CHECK(!event.cancel());
  go_on.count_down();
  CHECK(event.wait_faultaware() == WaitResult::TRIGGERED);
  CHECK(values_of(target) == Ints{0, 0, 0, 4});
}

TEST_CASE_METHOD(TransferFixture,
                 "a transfer that races its cancellation and its source's destruction is all or nothing") {
  for (int round = 1; round <= 2000; ++round) {
    const RegionInstance from = ints(Ints(4, round));
    const UserEvent gate = UserEvent::create();
    const Event event =
        Transfer(four)
            .copy({from, 0}, {target, 0})
            .launch("race", {.requests = collector.requests<OperationStatus>(), .after = gate});
    runtime.cpus().spawn("open", [gate] { gate.trigger(); });
    if (round % 2 == 0) runtime.cpus().spawn("destroy", [from] { from.destroy(); });
    const bool cancelled = round % 3 != 0 && event.cancel();
    const OperationStatus status = collector.only().get<OperationStatus>().value();
    REQUIRE(cancelled == (status.result == OperationStatus::CANCELLED));
    REQUIRE(status.succeeded() == (event.state() == TRIGGERED));
    REQUIRE(std::ranges::count(values_of(target), round) == (status.succeeded() ? 4 : 0));
    if (round % 2 != 0) from.destroy();
    REQUIRE(memory.used() == 32);
  }
}

TEST_CASE_METHOD(TransferFixture, "ready transfers run in order of priority") {
  Hold hold(channel());
  for (const int priority : {1, -5, 9, 0})
    Transfer(four).fill({target, 0}, priority).launch("fill", {.priority = priority});
  hold.release();
  runtime.drain();
  CHECK(values_of(target) == Ints(4, -5));
}

TEST_CASE_METHOD(TransferFixture, "the built-in reductions") {
  CHECK(reduced(Reduction::sum<int>(), 5, -7) == -2);
  CHECK(reduced(Reduction::sum<int>(), std::numeric_limits<int>::max(), 1) ==
        std::numeric_limits<int>::min());
  CHECK(reduced(Reduction::sum<double>(), 0.5, 0.25) == 0.75);
  CHECK(reduced<std::uint16_t>(Reduction::product<std::uint16_t>(), 65535, 65535) == 1);
  CHECK(reduced(Reduction::product<float>(), 1.5F, -2.0F) == -3);
  CHECK(reduced<std::int8_t>(Reduction::minimum<std::int8_t>(), 1, -1) == -1);
  CHECK(reduced<std::uint8_t>(Reduction::minimum<std::uint8_t>(), 1, 255) == 1);
  CHECK(reduced(Reduction::maximum<long long>(), 3LL, 1LL << 40) == 1LL << 40);
  CHECK(std::isnan(reduced(Reduction::maximum<double>(), 1.0, std::nan(""))));
  CHECK(std::isnan(reduced(Reduction::minimum<double>(), std::nan(""), 1.0)));
  CHECK(reduced(Reduction::bit_and<unsigned>(), 12U, 10U) == 8);
  CHECK(reduced(Reduction::bit_or<unsigned>(), 12U, 10U) == 14);
  CHECK(reduced(Reduction::bit_xor<unsigned>(), 12U, 10U) == 6);
}

TEST_CASE_METHOD(TransferFixture, "a registered reduction may fold one type into another, or throw") {
  struct Moments {
    long count;
    long sum;
  };
  const Reduction add = runtime.register_reduction<Moments, int>("add", [](Moments& moments, int value) {
    if (value < 0) throw std::domain_error("negative sample");
    moments = {moments.count + 1, moments.sum + value};
  });
  const RegionInstance bins = instance_of(memory, std::vector<Moments>(2));
  Transfer(four).scatter({source, 0}, {ints({1, 0, 1, 1}), 0}, {{bins, 0}}, add).launch("histogram").wait();
  CHECK(values_of<Moments>(bins)[1].count == 3);
  CHECK(values_of<Moments>(bins)[1].sum == 8);

  for (int attempt = 0; attempt < 2; ++attempt) {  // The first must not leave the target locked.
    launch(Transfer({0, 0}).reduce({ints({-1}), 0}, {bins, 0}, add));
    const OperationStatus status = collector.only().get<OperationStatus>().value();
    CHECK(status.error_code == Faults::ERROR_UNCAUGHT_EXCEPTION);
    CHECK(status.error_details.text() == "negative sample");
  }
}

TEST_CASE("reductions into one field from several channels lose nothing") {
  Runtime runtime({.cpus = 2, .channels = GENERATE(0, 1, 4)});
  const RegionInstance ones = instance_of(runtime.memory(), Ints(5000, 1));
  const RegionInstance total = instance_of(runtime.memory(), Ints(5000, 0));
  const Transfer add = Transfer(Rect::of_size(5000)).reduce({ones, 0}, {total, 0}, Reduction::sum<int>());
  for (int i = 0; i < 500; ++i) add.launch("add");
  runtime.drain();
  CHECK(values_of(total) == Ints(5000, 500));
}

TEST_CASE_METHOD(TransferFixture, "a transfer that could never work is refused at the call") {
  CHECK_REFUSED(Transfer(four).copy({}, {target, 0}), UsageError, "source names no instance");
  CHECK_REFUSED(Transfer(four).copy({source, 0}, {target, 0, 0}), UsageError, "zero bytes");
  CHECK_REFUSED(Transfer(four).fill({target, 0}, ByteSpan()), UsageError, "cannot be empty");
  CHECK_REFUSED(Transfer(four).gather({}, {source, 0}, {target, 0}), UsageError, "at least one source");
  CHECK_REFUSED(launch(Transfer(four).reduce({source, 0}, {target, 0}, {123456})), UsageError,
                "reduction 123456 was not registered");
  CHECK_REFUSED(Transfer(Rect::of_size(1LL << 40, 1LL << 40)), LimitError, "2^60");
  Transfer longest(four);
  for (std::size_t i = 0; i < limits::parts_per_transfer; ++i)
    longest.reduce({source, 0}, {target, 0}, Reduction::sum<int>());
  CHECK_REFUSED(longest.fill({target, 0}, 0), LimitError, "at most 1024 parts");
  longest.launch("longest").wait();
  CHECK(values_of(target) == Ints{1024, 2048, 3072, 4096});
  CHECK(runtime.ledger().requested == 0);
}

TEST_CASE_METHOD(TransferFixture, "a transfer can reach the largest coordinates there are") {
  constexpr Coordinate top = std::numeric_limits<Coordinate>::max();
  const Rect corner{{top - 1, top, top}, {top, top, top}};
  const RegionInstance far =
      memory.create_instance("far", {corner, {Field::of<int>(0), Field::of<Point>(1)}});
  Transfer(corner).fill({far, 1}, Point(2)).launch("fill").wait();
  Transfer(corner).gather({{source, 0}}, {far, 1}, {far, 0}).launch("gather").wait();
  CHECK(AffineAccessor<int>(far, 0).at(corner.hi) == 3);
}

TEST_CASE("a reduction's operator is refused a wait, which fails its transfer") {
  Runtime runtime({.cpus = 1});
  Collector collector(runtime);
  const UserEvent never = UserEvent::create();
  const Reduction waiting =
      runtime.register_reduction<int>("waiting", [=](int&, const int&) { never.wait(); });
  const RegionInstance values = instance_of(runtime.memory(), std::vector{1});
  Transfer(Rect::of_size(1))
      .reduce({values, 0}, {values, 0}, waiting)
      .launch("reduce", {collector.requests<OperationStatus>()});
  CHECK_THAT(text_of(collector.only()), mentions("cannot wait"));
}
