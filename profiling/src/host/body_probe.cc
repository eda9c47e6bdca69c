#include <debrief/profiling/this_task.h>

#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "counters/task_counters.h"
#include "host/off_cpu.h"
#include "internal_names.h"
#include "own_clock.h"

namespace debrief {
namespace hosting {
namespace {

using namespace ProfilingMeasurements;

constexpr std::string_view dropped_numbers = "(dropped numbers)";

// The times in `rusage` advance by scheduler ticks, which is why the CPU clock is read as well.
OperationCpuUsage thread_usage() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {thread_cpu_time(), static_cast<std::uint64_t>(usage.ru_minflt),
          static_cast<std::uint64_t>(usage.ru_majflt)};
}

// Call it at both start and stop; the pair adds the usage between them to `total`.
void toggle(OperationCpuUsage& total) {
  const OperationCpuUsage now = thread_usage();
  total = {now.cpu_time - total.cpu_time, now.minor_faults - total.minor_faults,
           now.major_faults - total.major_faults};
}

/// The sampling of the bodies that one thread runs. A sample costs a short task a few percent, so a window is
/// skipped if it ends in the same kind of task, and is as long, as the last one that had no time off the CPU.
struct BodySampling {
  static constexpr Timestamp longest_skipped = 500'000;
  static constexpr std::uint8_t most_skips = 7;

  /// Nothing if it skips the window.
  std::optional<OperationOffCpu> end_window(std::string_view task, Timestamp now) {
    const Timestamp length = now - window.start();
    const auto kind = static_cast<std::uint16_t>(std::hash<std::string_view>()(task));
    if (skips_left != 0 && kind == clean_kind && std::abs(length - clean_length) < clean_length / 16) {
      --skips_left;
      window.skip(now);
      return std::nullopt;
    }
    const OperationOffCpu sampled = window.sample(now);
    skips_left = sampled == OperationOffCpu() && length <= longest_skipped && !task.empty() ? most_skips : 0;
    clean_length = static_cast<std::int32_t>(std::min(length, longest_skipped));
    clean_kind = kind;
    return sampled;
  }

  OffCpuWindow window;
  Timestamp last_stretch_end = INT64_MIN / 2;
  std::int32_t clean_length = 0;
  std::uint16_t clean_kind = 0;
  std::uint8_t skips_left = 0;
};
constinit thread_local BodySampling body_sampling;

}  // namespace

constinit thread_local BodyProbe* BodyProbe::current_ = nullptr;

struct BodyProbe::Numbers {
  OperationNamedNumbers sums;
  /// Their positions, by the hashes of their names. It is empty while they are few.
  std::unordered_multimap<std::size_t, std::size_t> index;
};

void BodyProbe::prepare_counters() {
  if (!if_memory_allows([this] { counters_ = wanted_counters(collection_); }))
    incomplete_ |= counter_measurements;
}

void BodyProbe::enter_fully(Timestamp start_time) {
  if (skipped_region != nullptr) stack_skipped_region();
  regions.unstacked_outside = std::exchange(unstacked_calls, 0);
  outer_ = current_;
  if (outer_ != nullptr) outer_->suspend();
  if (start_time != INVALID_TIMESTAMP && collection_.wants_measurement<OperationOffCpu>())
    begin_stretch(start_time);
  start_counting();
}

void BodyProbe::begin_stretch(Timestamp now) {
  // After a longer gap the thread may have slept for want of work, which the window must not include.
  constexpr Timestamp longest_gap = 10'000;
  running_since_ = now;
  if (now - body_sampling.last_stretch_end > longest_gap || body_sampling.window.is_due(now))
    body_sampling.window.sample(now);
}

void BodyProbe::end_stretch(Timestamp now) {
  body_sampling.last_stretch_end = now;
  if (!body_sampling.window.is_due(now)) return;
  const std::optional<OperationOffCpu> sampled = body_sampling.end_window(task_, now);
  if (!sampled) return;
  const Duration length(std::max<Timestamp>(now - running_since_, 0));
  OperationOffCpu& sum = off_cpu_ ? *off_cpu_ : off_cpu_.emplace();
  sum.asleep += std::min(sampled->asleep, length);
  sum.preempted += std::min(sampled->preempted, length);
}

void BodyProbe::suspend(Timestamp now) {
  stop_counting();
  current_ = nullptr;
  if (running_since_ != INVALID_TIMESTAMP) end_stretch(now != INVALID_TIMESTAMP ? now : Clock::now());
}

void BodyProbe::resume(Timestamp now) {
  if (running_since_ != INVALID_TIMESTAMP) begin_stretch(now != INVALID_TIMESTAMP ? now : Clock::now());
  start_counting();
}

// The counters are innermost, since they would see the system calls for the CPU usage.
void BodyProbe::stop_counting() {
  if (!counters_.empty()) stop_lap(counters_, context_);
  if (collection_.wants_measurement<OperationCpuUsage>()) toggle(usage_);
}

void BodyProbe::start_counting() {
  current_ = this;
  if (collection_.wants_measurement<OperationCpuUsage>()) toggle(usage_);
  if (!counters_.empty()) context_ = start_lap(counters_);
}

void BodyProbe::finish() {
  if (wants_counters() && (incomplete_ & counter_measurements) == 0) add_counts(counters_, collection_);
  if (waits_) {
    collection_.add_measurement(std::move(*waits_), false);
  } else {
    collection_.add_measurement(OperationEventWaits(), false);
  }
  collection_.add_measurement(usage_, false);
  if (off_cpu_) collection_.add_measurement(*off_cpu_, false);
  if (numbers_) collection_.add_measurement(std::move(numbers_->sums), false);
  collection_.make_measurement([this] { return OperationRegions{profile_of(regions)}; });
  for (MeasurementMask rest = incomplete_; rest != 0; rest &= rest - 1)
    collection_.drop_measurement(id_of_bit(std::countr_zero(rest)));
}

bool BodyProbe::wants_waits() const {
  return collection_.wants_measurement<OperationEventWaits>() || (outer_ != nullptr && outer_->wants_waits());
}

void BodyProbe::add_wait(const WaitInterval& interval) {
  if (outer_ != nullptr) outer_->add_wait(interval);
  OperationEventWaits& own = waits();
  const bool has_room = own.intervals.size() < limits::recorded_waits && own.unlisted_count == 0;
  if (has_room && if_memory_allows([&] { own.intervals.push_back(interval); })) return;
  ++own.unlisted_count;
  own.unlisted_time += interval.duration().value_or(Duration::zero());
}

void BodyProbe::report_as_nested(Timestamp start, Timestamp end) {
  const auto is_recorded = [](const BodyProbe& body) {
    const ProfilingRequestSet* requests = body.collection_.requests();
    return requests != nullptr && std::ranges::any_of(*requests, &ProfilingRequest::is_for_recorder);
  };
  BodyProbe* outer = outer_;
  while (outer != nullptr && !is_recorded(*outer)) outer = outer->outer_;
  if (outer != nullptr) outer->add_nested(start, end);
}

void BodyProbe::add_nested(Timestamp start, Timestamp end) {
  OperationEventWaits& own = waits();
  if (own.nested.size() < limits::recorded_waits &&
      if_memory_allows([&] { own.nested.push_back({.wait_start = start, .wait_end = end}); }))
    return;
  own.unlisted_nested_time += Duration(end - start);
}

double* BodyProbe::find_number(std::string_view name) {
  constexpr std::size_t few = 16;
  constexpr std::hash<std::string_view> hash;
  if (!numbers_) numbers_ = std::make_shared<Numbers>();
  auto& numbers = numbers_->sums.numbers;
  auto& index = numbers_->index;
  if (numbers.size() <= few) {
    const auto found = std::ranges::find(numbers, name, &OperationNamedNumbers::Number::name);
    if (found != numbers.end()) return &found->value;
  } else {
    for (std::size_t i = index.size(); i < numbers.size(); ++i) index.emplace(hash(numbers[i].name), i);
    for (auto [entry, end] = index.equal_range(hash(name)); entry != end; ++entry) {
      if (numbers[entry->second].name == name) return &numbers[entry->second].value;
    }
  }
  if (numbers.size() >= limits::named_numbers && name != dropped_numbers) return nullptr;
  numbers.push_back({std::string(name), 0});
  return &numbers.back().value;
}

void BodyProbe::add_number(std::string_view name, double amount) {
  constexpr MeasurementMask bit = bit_of(OperationNamedNumbers::ID);
  if (!collection_.wants_any(bit & ~incomplete_)) return;
  const bool is_added = if_memory_allows([&] {
    double* sum = name.size() <= limits::data_bytes ? find_number(name)
                                                    : find_number(clip_name(name, limits::data_bytes));
    if (sum == nullptr) {
      count_shortfall(Shortfall::NAMED_NUMBERS);
      sum = find_number(dropped_numbers);
      amount = 1;
    }
    *sum += amount;
  });
  if (is_added) return;
  incomplete_ |= bit;  // Any of the sums might lack this amount.
  numbers_.reset();
}

}  // namespace hosting

void this_task::add_number(std::string_view name, double amount) {
  if (hosting::BodyProbe* probe = hosting::BodyProbe::current()) probe->add_number(name, amount);
}

}  // namespace debrief
