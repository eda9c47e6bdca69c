// The meter's formulas, by a controlled clock.
#include <debrief/profiling.h>

#include <thread>

#include "support/catch.h"
#include "support/output.h"

using namespace debrief;
using namespace std::chrono_literals;

namespace {

struct Bench {
  static inline Timestamp now = 0;
  static inline MeterSources::Memory memory;

  ~Bench() { memory = {}; }

  static void pass(Duration time) { now += time.count(); }
  void run_task(Duration time, std::optional<std::size_t> bytes = std::nullopt) {
    cpu.begin_task();
    pass(time);
    cpu.end_task(bytes);
  }
  MeterReading reading() { return meter.snapshot().readings.at(0); }

  Meter meter{{[] { return now; }, [] { return std::optional(memory); }}};
  ProcessorMeter& cpu = meter.add(ProcessorId::make(0, ProcessorKind::CPU, 0));
};

}  // namespace

TEST_CASE_METHOD(Bench, "the ratios are shares of the traced time") {
  cpu.begin_idle();
  pass(1s);
  cpu.end_idle();
  pass(3s);
  run_task(1s, 100);
  run_task(3s);
  meter.pause();
  meter.pause();
  run_task(5s, 999);
  meter.resume();
  const MeterReading figures = reading();
  CHECK(figures.idle_ratio() == 0.125);
  CHECK(figures.overhead_ratio() == 0.375);
  CHECK(figures.busy_ratio() == 0.5);
  CHECK(figures.grain_size() == 2.0);
  CHECK(figures.bytes_per_task() == 100);
  CHECK(figures.untraced == 5s);
}

TEST_CASE_METHOD(Bench, "with nothing to divide by there is no data") {
  meter.pause();
  pass(1s);
  const MeterSnapshot snapshot = meter.snapshot();
  CHECK((!snapshot.idle_ratio() && !snapshot.overhead_ratio() && !snapshot.busy_ratio()));
  CHECK((!snapshot.grain_size() && !snapshot.bytes_per_task()));
  CHECK(snapshot.untraced_time() == Spread{1, 1, 1});
  CHECK_THAT(text_of(snapshot), mentions("idle           no data") && !mentions("nan"));
}

TEST_CASE_METHOD(Bench, "a snapshot and reset splits what is open") {
  cpu.begin_task();
  pass(3s);
  const MeterReading first = meter.snapshot_and_reset().readings.at(0);
  CHECK((first.busy == 3s && first.busy_ratio() == 1 && !first.grain_size()));
  pass(1s);
  cpu.end_task();
  cpu.begin_idle();
  pass(1s);
  const MeterReading second = meter.snapshot_and_reset().readings.at(0);
  CHECK((second.busy == 1s && second.idle == 1s && second.tasks == 1));
  pass(2s);
  meter.pause();
  pass(4s);
  meter.reset_all();
  pass(1s);
  CHECK((reading().untraced == 1s && reading().traced() == 0s));
}

TEST_CASE_METHOD(Bench, "resetting the timings keeps the bytes and the peak of memory") {
  memory.now = 700;
  run_task(1s, 64);
  memory.now = 200;
  meter.reset_timings();
  CHECK((reading().tasks == 0 && reading().traced() == 0s));
  CHECK((reading().bytes_per_task() == 64 && reading().peak_memory == 700));
  meter.reset_all();
  CHECK((!reading().bytes_per_task() && reading().peak_memory == 200));
  memory.most_ever = 5000;
  CHECK(reading().peak_memory == 5000);
}

TEST_CASE_METHOD(Bench, "nested tasks count once, suspended ones not, and an unmatched end spoils nothing") {
  cpu.end_task();
  cpu.begin_task();
  run_task(1s);
  const int depth = cpu.suspend_tasks();
  pass(2s);
  run_task(4s);
  cpu.resume_tasks(depth);
  pass(8s);
  cpu.end_task();
  CHECK((reading().busy == 13s && reading().overhead == 2s));
  CHECK((reading().tasks == 2 && reading().unmatched_ends == 1));
}

TEST_CASE_METHOD(Bench, "spreads are over the CPU processors that have the figure") {
  meter.add(ProcessorId::make(1, ProcessorKind::CPU, 0)).begin_idle();
  meter.add(ProcessorId::make(0, ProcessorKind::UTILITY, 0)).begin_idle();
  run_task(3s);
  pass(1s);
  const MeterSnapshot snapshot = meter.snapshot();
  CHECK(snapshot.readings.size() == 3);
  CHECK(snapshot.idle_ratio() == Spread{0, 0.5, 1});
  CHECK(snapshot.busy_ratio() == Spread{0, 0.375, 0.75});
  CHECK(snapshot.grain_size() == Spread{3, 3, 3});
}

TEST_CASE("periodic snapshots miss no task, and survive a callback that throws") {
  const CapturedStderr errors;
  Meter meter;
  ProcessorMeter& cpu = meter.add(ProcessorId::make(0, ProcessorKind::CPU, 0));
  std::uint64_t run = 0;
  std::uint64_t seen = 0;
  std::atomic<int> deliveries = 0;
  {
    const std::jthread server([&](const std::stop_token& stop) {
      meter.serve(stop, 1ms, [&](const MeterSnapshot& snapshot) {
        seen += snapshot.readings[0].tasks;
        if (++deliveries == 1) throw std::runtime_error("oops");
      });
    });
    for (; deliveries < 20; ++run) {
      cpu.begin_task();
      cpu.end_task();
    }
  }
  CHECK(seen + meter.snapshot().readings[0].tasks == run);
  CHECK_THAT(errors.text(), mentions("oops"));
  CHECK_REFUSED(meter.serve({}, 0s, {}), UsageError, "positive");
}
