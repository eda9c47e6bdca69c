#include <debrief/profiling/errors.h>
#include <debrief/profiling/meter.h>
#include <debrief/profiling/shortfalls.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <condition_variable>
#include <fstream>
#include <utility>

#include "host/sink_errors.h"
#include "own_clock.h"

namespace debrief {
namespace {

constexpr Timestamp memory_sample_interval = 10'000'000;

std::optional<MeterSources::Memory> resident_memory() {
  std::size_t all_pages = 0;
  std::size_t resident_pages = 0;
  rusage usage{};
  bool is_read = false;
  detail::if_memory_allows(
      [&] { is_read = !(std::ifstream("/proc/self/statm") >> all_pages >> resident_pages).fail(); });
  if (!is_read || getrusage(RUSAGE_SELF, &usage) != 0) return std::nullopt;
  return {{resident_pages * static_cast<std::size_t>(getpagesize()),
           static_cast<std::size_t>(usage.ru_maxrss) * 1024}};
}

template <class Part, class All>
std::optional<double> quotient(Part part, All all) {
  return all > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(all)) : std::nullopt;
}

double seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

template <class Figure>
std::optional<Spread> spread_of(const std::vector<MeterReading>& readings, Figure figure) {
  std::optional<Spread> spread;
  double count = 0;
  for (const MeterReading& reading : readings) {
    const auto found = std::invoke(figure, reading);
    if (!found || reading.processor.kind() != ProcessorKind::CPU) continue;
    const auto value = static_cast<double>(*found);
    const Spread before = spread.value_or(Spread{value, value, value});
    spread = {std::min(before.minimum, value), before.mean + (value - before.mean) / ++count,
              std::max(before.maximum, value)};
  }
  return spread;
}

}  // namespace

std::optional<double> MeterReading::idle_ratio() const { return quotient(idle.count(), traced().count()); }
std::optional<double> MeterReading::overhead_ratio() const {
  return quotient(overhead.count(), traced().count());
}
std::optional<double> MeterReading::busy_ratio() const { return quotient(busy.count(), traced().count()); }
std::optional<double> MeterReading::grain_size() const { return quotient(seconds(busy), tasks); }
std::optional<double> MeterReading::bytes_per_task() const { return quotient(task_bytes, sized_tasks); }

std::optional<Spread> MeterSnapshot::idle_ratio() const {
  return spread_of(readings, &MeterReading::idle_ratio);
}
std::optional<Spread> MeterSnapshot::overhead_ratio() const {
  return spread_of(readings, &MeterReading::overhead_ratio);
}
std::optional<Spread> MeterSnapshot::busy_ratio() const {
  return spread_of(readings, &MeterReading::busy_ratio);
}
std::optional<Spread> MeterSnapshot::grain_size() const {
  return spread_of(readings, &MeterReading::grain_size);
}
std::optional<Spread> MeterSnapshot::bytes_per_task() const {
  return spread_of(readings, &MeterReading::bytes_per_task);
}
std::optional<Spread> MeterSnapshot::peak_memory() const {
  return spread_of(readings, &MeterReading::peak_memory);
}
std::optional<Spread> MeterSnapshot::untraced_time() const {
  return spread_of(readings,
                   [](const MeterReading& reading) { return std::optional(seconds(reading.untraced)); });
}

std::ostream& operator<<(std::ostream& out, const MeterSnapshot& snapshot) {
  const auto print = [&](std::string_view name, const std::optional<Spread>& spread, double scale,
                         std::string_view unit) {
    out << fmt::format("{:<15}", name)
        << (spread ? fmt::format("{:.1f}{} (from {:.1f} to {:.1f})\n", scale * spread->mean, unit,
                                 scale * spread->minimum, scale * spread->maximum)
                   : "no data\n");
  };
  print("idle", snapshot.idle_ratio(), 100, "%");
  print("overhead", snapshot.overhead_ratio(), 100, "%");
  print("busy", snapshot.busy_ratio(), 100, "%");
  print("grain size", snapshot.grain_size(), 1e6, " µs");
  print("bytes per task", snapshot.bytes_per_task(), 1, "");
  print("peak memory", snapshot.peak_memory(), 1.0 / (1U << 20U), " MiB");
  print("untraced", snapshot.untraced_time(), 1e3, " ms");
  for (const NodeId node : snapshot.missing_nodes) out << "node " << node << " is missing\n";
  return out;
}

/// Holds the lock, with the figures brought up to now.
class ProcessorMeter::Update {
 public:
  explicit Update(ProcessorMeter& meter) : meter_(meter) {
    meter.lock();
    meter.advance(meter.sources_.clock());
  }
  Update(const Update&) = delete;
  Update& operator=(const Update&) = delete;
  ~Update() { meter_.unlock(); }

 private:
  ProcessorMeter& meter_;
};

ProcessorMeter::ProcessorMeter(ProcessorId processor, const MeterSources& sources, bool is_paused)
    : sources_(sources), is_paused_(is_paused), last_(sources.clock()), reading_{processor} {}

void ProcessorMeter::lock() {
  while (is_locked_.exchange(true, std::memory_order_acquire)) sched_yield();
}

void ProcessorMeter::advance(Timestamp now) {
  if (now <= last_) return;
  Duration& account = is_paused_    ? reading_.untraced
                      : depth_ != 0 ? reading_.busy
                      : is_idle_    ? reading_.idle
                                    : reading_.overhead;
  account += Duration(now - std::exchange(last_, now));
}

void ProcessorMeter::note_memory(std::size_t bytes) {
  reading_.peak_memory = std::max(reading_.peak_memory.value_or(0), bytes);
}

void ProcessorMeter::begin_task() {
  const Update update(*this);
  ++depth_;
}

void ProcessorMeter::end_task(std::optional<std::size_t> argument_bytes) {
  {
    const Update update(*this);
    if (depth_ == 0) return static_cast<void>(++reading_.unmatched_ends);
    if (--depth_ != 0 || is_paused_) return;
    ++reading_.tasks;
    reading_.sized_tasks += argument_bytes ? 1 : 0;
    reading_.task_bytes += argument_bytes.value_or(0);
    if (last_ < next_sample_) return;
    next_sample_ = last_ + memory_sample_interval;
  }
  if (const std::optional<MeterSources::Memory> memory = sources_.memory()) {
    const Update update(*this);
    note_memory(memory->now);
  }
}

int ProcessorMeter::suspend_tasks() {
  const Update update(*this);
  return std::exchange(depth_, 0);
}

void ProcessorMeter::resume_tasks(int depth) {
  const Update update(*this);
  depth_ = depth;
}

void ProcessorMeter::begin_idle() {
  const Update update(*this);
  is_idle_ = true;
}

void ProcessorMeter::end_idle() {
  const Update update(*this);
  is_idle_ = false;
}

Meter::Meter(const MeterSources& sources)
    : sources_{sources.clock != nullptr ? sources.clock : detail::quick_own_time,
               sources.memory != nullptr ? sources.memory : resident_memory},
      most_memory_ever_(sources_.memory().value_or(MeterSources::Memory()).most_ever) {}

ProcessorMeter& Meter::add(ProcessorId processor) {
  const detail::MutexLock lock(mutex_);
  return *processors_.emplace_back(new ProcessorMeter(processor, sources_, is_paused_));
}

MeterSnapshot Meter::apply(Action action) {
  const detail::MutexLock lock(mutex_);
  std::optional<std::size_t> peak;
  if (const std::optional<MeterSources::Memory> memory = sources_.memory()) {
    // The process's peak has risen since the last look, so that peak belongs to this period, however brief it
    // was.
    const bool is_record = std::exchange(most_memory_ever_, memory->most_ever) < memory->most_ever;
    peak = is_record ? std::max(memory->most_ever, memory->now) : memory->now;
  }
  if (action == PAUSE || action == RESUME) is_paused_ = action == PAUSE;
  MeterSnapshot snapshot;
  snapshot.readings.reserve(processors_.size());
  for (const auto& meter : processors_) meter->lock();
  const Timestamp now = sources_.clock();
  for (const auto& meter : processors_) {
    meter->advance(now);
    if (peak && !meter->is_paused_) meter->note_memory(*peak);
    MeterReading& reading = meter->reading_;
    snapshot.readings.push_back(reading);
    meter->is_paused_ = is_paused_;
    if (action == RESET_ALL) reading = {reading.processor};
    if (action == RESET_TIMINGS) {
      reading.idle = reading.overhead = reading.busy = reading.untraced = {};
      reading.tasks = 0;
    }
    meter->unlock();
  }
  return snapshot;
}

void Meter::serve(const std::stop_token& stop, TimeLimit period,
                  const std::function<void(const MeterSnapshot&)>& callback) {
  if (period <= Duration()) throw UsageError("the meter's period must be positive");
  const Duration wait = std::min<Duration>(period, std::chrono::years(100));
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  auto next = std::chrono::steady_clock::now() + wait;
  while (!stopped.wait_until(lock, stop, next, [&] { return stop.stop_requested(); })) {
    next = std::chrono::steady_clock::now() + wait;
    try {
      callback(snapshot_and_reset());
    } catch (...) {
      detail::warn_of_exception([] { return "delivering the meter's snapshot"; });
    }
  }
}

}  // namespace debrief
