#include <numeric>

#include "job.h"
#include "support/instances.h"

namespace {

RegionInstance send_to(Job& job, Memory memory, const std::vector<int>& values) {
  const RegionInstance here = instance_of(job.runtime.memory(), values);
  const RegionInstance there = memory.create_instance("sent", here.layout());
  Transfer(here.layout().bounds).copy({here, 0}, {there, 0}).launch("send").wait();
  here.destroy();
  return there;
}

std::vector<int> fetch(Job& job, RegionInstance there) {
  const RegionInstance here = job.runtime.memory().create_instance("fetched", there.layout());
  Transfer(here.layout().bounds).copy({there, 0}, {here, 0}).launch("fetch").wait();
  std::vector<int> values = values_of(here);
  here.destroy();
  return values;
}

OperationCopyInfo::InstInfo run(Job& job, const Transfer& transfer) {
  transfer.launch("moved", {.requests = job.collector.requests<OperationCopyInfo>()}).wait();
  return job.collector.only().get<OperationCopyInfo>().value().inst_info.at(0);
}

}  // namespace

TEST_CASE("an instance on another node is created, reported and destroyed", "[.job]") {
  Job job({.cpus = 1, .memory_size = 4096});
  job.lead([&] {
    const Memory memory = job.node(1).memory;
    const InstanceLayout layout{
        Rect::of_size(100, 3), {Field::of<int>(4), Field::of<double>(7)}, Arrangement::STRUCT_OF_ARRAYS};
    const ProfilingRequestSet requests =
        job.collector.requests<InstanceStatus, InstanceMemoryUsage, InstanceTimeline>();
    const RegionInstance first = memory.create_instance("first", layout, {.requests = requests});
    CHECK(first.memory() == memory);
    CHECK(first.layout() == layout);
    CHECK(memory.used() >= layout.bytes());
    CHECK_REFUSED(AffineAccessor<int>(first, 4), UsageError, "is on node 1");

    const RegionInstance refused = memory.create_instance("refused", layout, {.requests = requests});
    CHECK(refused.ready().wait_faultaware() == WaitResult::POISONED);
    CHECK(job.collector.only().get<InstanceStatus>()->result == InstanceStatus::FAILED_ALLOCATION);

    const UserEvent gate = UserEvent::create();
    first.destroy(gate);
    CHECK_REFUSED(first.destroy(), UsageError, "already being destroyed");
    const RegionInstance second = memory.create_instance("second", layout, {.requests = requests});
    CHECK(second.ready().state() == EventState::PENDING);
    gate.trigger();
    second.ready().wait();
    const OwnedProfilingResponse response = job.collector.only();
    CHECK(response.get<InstanceMemoryUsage>() == InstanceMemoryUsage{first, memory, layout.bytes()});
    CHECK(response.get<InstanceTimeline>()->lifetime() > 0ns);
    CHECK_REFUSED(first.layout(), UsageError, "has been destroyed");
    CHECK_REFUSED(Memory(MemoryId::make(1, MemoryKind::SYSTEM, 9))
                      .create_instance("nowhere", layout, {.requests = requests}),
                  UsageError, "has no");
    CHECK(job.runtime.ledger() == Ledger{.requested = 3, .delivered = 2});
  });
  if (job.runtime.node() == 0)
    CHECK(job.collector.only().get<InstanceStatus>()->result == InstanceStatus::ALLOCATED);
}

TEST_CASE("data moves between any two nodes, and its copy info shows the hops", "[.job]") {
  Job job;
  job.lead([&] {
    std::vector<int> values(300'000);
    std::iota(values.begin(), values.end(), 5);
    const Rect all = Rect::of_size(std::ssize(values));
    const RegionInstance one = send_to(job, job.node(1).memory, values);
    const RegionInstance two = job.node(2).memory.create_instance("two", one.layout());
    const RegionInstance beside = job.node(2).memory.create_instance("beside", one.layout());

    const OperationCopyInfo::InstInfo across = run(job, Transfer(all).copy({one, 0}, {two, 0}));
    CHECK(across.num_hops == 2);
    CHECK(across.src_memories == std::vector<MemoryId>{one.memory()});
    CHECK(across.dst_memories == std::vector<MemoryId>{two.memory()});
    CHECK(across.bytes == values.size() * sizeof(int));
    CHECK(run(job, Transfer(all).copy({two, 0}, {beside, 0})).num_hops == 1);
    CHECK(run(job, Transfer(Rect{10, 19}).fill({beside, 0}, -1)).num_hops == 1);
    std::fill_n(values.begin() + 10, 10, -1);
    CHECK((fetch(job, beside) == values));
  });
}

TEST_CASE("a part of a large instance crosses nodes between layouts", "[.job]") {
  const Rect bounds = GENERATE(Rect{{-3, 0, 1}, {40, 50, 70}}, Rect{{0, 0, 0}, {300, 400, 2}},
                               Rect{{0, 0, 0}, {70'000, 2, 2}});
  Job job;
  job.lead([&] {
    const std::vector fields{Field::of<char>(0), Field::of<long>(1)};
    const RegionInstance source = job.runtime.memory().create_instance("source", {bounds, fields});
    const RegionInstance there =
        job.node(1).memory.create_instance("there", {bounds, fields, Arrangement::ARRAY_OF_STRUCTS});
    const RegionInstance back = job.runtime.memory().create_instance("back", {bounds, fields});
    const auto for_each_point = [&](const auto& visit) {
      for (Coordinate z = bounds.lo.z; z <= bounds.hi.z; ++z)
        for (Coordinate y = bounds.lo.y; y <= bounds.hi.y; ++y)
          for (Coordinate x = bounds.lo.x; x <= bounds.hi.x; ++x)
            visit(Point(x, y, z), x + 100'000 * (y + 1000 * z));
    };
    const AffineAccessor<long> sent(source, 1);
    for_each_point([&](Point point, long value) { sent[point] = value; });
    const Rect part{{bounds.lo.x + 1, bounds.lo.y + 1, bounds.lo.z + 1}, bounds.hi};
    Transfer(bounds).fill({back, 1}, -7L).launch("clear").wait();
    const Event out = Transfer(bounds).copy({source, 1}, {there, 1}).launch("out");
    Transfer(part).copy({there, 1}, {back, 1}).launch("back", {.after = out}).wait();
    const AffineAccessor<long> received(back, 1);
    int wrong = 0;
    for_each_point([&](Point point, long value) {
      wrong += received[point] == (part.contains(point) ? value : -7) ? 0 : 1;
    });
    CHECK(wrong == 0);
  });
}

TEST_CASE("a contiguous part lands in its target, and nowhere beside it", "[.job]") {
  Job job;
  job.lead([&] {
    const InstanceLayout layout{Rect::of_size(3'000'000), {Field::of<char>(0)}};
    const RegionInstance source = job.runtime.memory().create_instance("source", layout);
    const RegionInstance there = job.node(1).memory.create_instance("there", layout);
    const RegionInstance back = job.runtime.memory().create_instance("back", layout);
    std::string values(layout.bounds.volume(), '\0');
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<char>(i % 251);
    std::ranges::copy(values, &AffineAccessor<char>(source, 0)[0]);
    Transfer(layout.bounds).copy({source, 0}, {there, 0}).launch("out").wait();
    for (const Coordinate size : {5, 32'767, 32'773, 1'048'576 + 3, 2'900'001}) {
      Transfer(layout.bounds).fill({back, 0}, '#').launch("clear").wait();
      Transfer(Rect{3, size + 2}).copy({there, 0}, {back, 0}).launch("back").wait();
      const auto length = static_cast<std::size_t>(size);
      const std::string expected = std::string(values.size(), '#').replace(3, length, values, 3, length);
      CHECK((std::string_view(&AffineAccessor<char>(back, 0)[0], values.size()) == expected));
    }
  });
}

TEST_CASE("reductions, gathers and scatters read from other nodes", "[.job]") {
  Job job;
  if (job.runtime.node() == 1)
    static_cast<void>(
        job.runtime.register_reduction<int>("only there", [](int& /*target*/, int /*source*/) {}));
  const Reduction append = job.runtime.register_reduction<int>(
      "append", [](int& target, int source) { target = 10 * target + source; });
  job.lead([&] {
    const Rect all = Rect::of_size(3);
    const RegionInstance target = send_to(job, job.node(1).memory, {1, 2, 3});
    const RegionInstance source = send_to(job, job.node(2).memory, {4, 5, 6});
    const RegionInstance indices = instance_of(job.runtime.memory(), std::vector{2, 0, 1});
    CHECK(run(job, Transfer(all).reduce({source, 0}, {target, 0}, append)).num_hops == 3);
    run(job, Transfer(all).reduce({indices, 0}, {target, 0}, Reduction::sum<int>()));
    CHECK(fetch(job, target) == std::vector{16, 25, 37});
    run(job, Transfer(all).gather({{source, 0}}, {indices, 0}, {target, 0}));
    CHECK(fetch(job, target) == std::vector{6, 4, 5});
    run(job, Transfer(all).scatter({source, 0}, {indices, 0}, {{target, 0}}));
    CHECK(fetch(job, target) == std::vector{5, 6, 4});
  });
}

TEST_CASE("more transfers can read another node than tasks can be suspended", "[.job]") {
  constexpr int count = limits::suspended_tasks + 2000;
  Job job;
  job.lead([&] {
    const RegionInstance one = send_to(job, job.node(1).memory, {1});
    const RegionInstance sum = instance_of(job.runtime.memory(), std::vector{0});
    const UserEvent gate = UserEvent::create();
    const Transfer add = Transfer(Rect::of_size(1)).reduce({one, 0}, {sum, 0}, Reduction::sum<int>());
    Event last;
    for (int i = 0; i < count; ++i) last = add.launch("add", {.after = gate});
    const Event cancelled = add.launch("cancelled", {.after = gate});
    gate.trigger();
    const int spared = cancelled.cancel() ? 0 : 1;
    CHECK(job.runtime.cpus().spawn("bystander", [=] { last.wait(); }).wait_faultaware() ==
          WaitResult::TRIGGERED);
    job.runtime.drain();
    CHECK(values_of(sum) == std::vector{count + spared});
  });
}

TEST_CASE("a bad transfer across nodes names its cause, and writes nothing", "[.job]") {
  Job job;
  job.lead([&] {
    const RegionInstance target = send_to(job, job.node(1).memory, {1, 2, 3});
    const RegionInstance source = send_to(job, job.node(2).memory, {4, 5});
    const auto failure_of = [&](const Transfer& transfer) {
      CHECK(
          transfer.launch("bad", {.requests = job.collector.requests<OperationStatus>()}).wait_faultaware() ==
          WaitResult::POISONED);
      return std::string(status_of(job.collector.only()).error_details.text());
    };
    const Rect two = Rect::of_size(2);
    CHECK_THAT(failure_of(Transfer(Rect::of_size(3)).fill({target, 0}, 0).copy({source, 0}, {target, 0})),
               mentions("out of the bounds"));
    CHECK_THAT(failure_of(Transfer(two).copy({source, 8}, {target, 0})), mentions("has no field 8"));
    const Reduction unknown =
        job.runtime.register_reduction<int>("only here", [](int& /*target*/, int /*source*/) {});
    CHECK_THAT(failure_of(Transfer(two).reduce({source, 0}, {target, 0}, unknown)),
               mentions("reduction \"only here\" is not registered on node 1"));
    CHECK_REFUSED(Transfer(two).fill({source, 0}, 0).fill({target, 0}, 0).launch("split"), UsageError,
                  "targets on nodes 2 and 1");
    source.destroy();
    CHECK(source.memory().used() == 0);
    CHECK_THAT(failure_of(Transfer(two).copy({source, 0}, {target, 0})), mentions("has been destroyed"));
    CHECK(fetch(job, target) == std::vector{1, 2, 3});
  });
}

TEST_CASE("a field keeps its type across nodes", "[.job]") {
  Job job;
  job.lead([&] {
    const Rect two = Rect::of_size(2);
    const RegionInstance there = job.node(1).memory.create_instance("there", {two, {Field::of<float>(0)}});
    const RegionInstance here = job.runtime.memory().create_instance("here", there.layout());
    const RegionInstance ints = send_to(job, job.node(2).memory, {4, 5});
    Transfer(two).fill({there, 0}, 3).launch("fill").wait();
    for (const Transfer& bad :
         {Transfer(two).fill({there, 0}, 0.1), Transfer(two).copy({ints, 0}, {there, 0}),
          Transfer(two).copy({ints, 0}, {here, 0})}) {
      bad.launch("bad", {.requests = job.collector.requests<OperationStatus>()});
      CHECK_THAT(std::string(status_of(job.collector.only()).error_details.text()), mentions("holds float"));
    }
    Transfer(two).copy({there, 0}, {here, 0}).launch("fetch").wait();
    CHECK(values_of<float>(here) == std::vector{3.0F, 3.0F});
  });
}

#if DEBRIEF_HAS_OPENCL
TEST_CASE("data moves between the devices of two nodes", "[.job]") {
  Job job({.cpus = 1, .gpus = 1, .gpu_api = GpuApi::OPENCL, .gpu_memory_size = 1U << 22U});
  job.lead([&] {
    std::vector<int> values(200'000);
    std::iota(values.begin(), values.end(), 0);
    const RegionInstance one = send_to(job, job.node(1).memories.at(1), values);
    const RegionInstance two = job.node(2).memories.at(1).create_instance("two", one.layout());
    CHECK(run(job, Transfer(one.layout().bounds).copy({one, 0}, {two, 0})).num_hops == 4);
    CHECK((fetch(job, two) == values));
  });
}
#endif
