#include <debrief/profiling/this_task.h>

#include <sys/resource.h>

#include <algorithm>

#include "counters/task_counters.h"
#include "own_clock.h"

namespace debrief {
namespace detail {
namespace {

using namespace ProfilingMeasurements;

// The times in `rusage` advance by scheduler ticks, which is why the CPU clock is read as well.
OperationCpuUsage thread_usage() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {thread_cpu_time(), static_cast<std::uint64_t>(usage.ru_minflt),
          static_cast<std::uint64_t>(usage.ru_majflt)};
}

// With `total` the sum so far, this gives the thread's usage less that sum on entering, and from that the new
// sum on leaving.
void toggle(OperationCpuUsage& total) {
  const OperationCpuUsage now = thread_usage();
  total = {now.cpu_time - total.cpu_time, now.minor_faults - total.minor_faults,
           now.major_faults - total.major_faults};
}

}  // namespace

void BodyProbe::prepare_counters() { counters_ = wanted_counters(collection_); }

void BodyProbe::enter() {
  if (skipped_region != nullptr) stack_skipped_region();
  outer_ = current_;
  if (outer_ != nullptr) outer_->suspend();
  resume();
}

void BodyProbe::resume_outer() {
  if (outer_ != nullptr) outer_->resume();
}

// The counters are innermost, since they would see the system calls for the CPU usage.
void BodyProbe::suspend() {
  if (!counters_.empty()) stop_lap(counters_, context_);
  if (collection_.wants_measurement<OperationCpuUsage>()) toggle(usage_);
  current_ = nullptr;
}

void BodyProbe::resume() {
  current_ = this;
  if (collection_.wants_measurement<OperationCpuUsage>()) toggle(usage_);
  if (!counters_.empty()) context_ = start_lap(counters_);
}

void BodyProbe::finish() {
  if (wants_counters()) add_counts(counters_, collection_);
  collection_.add_measurement(std::move(waits_), false);
  collection_.add_measurement(usage_, false);
  if (!numbers_.numbers.empty()) collection_.add_measurement(std::move(numbers_), false);
  if (collection_.wants_measurement<OperationRegions>())
    collection_.add_measurement(OperationRegions{profile_of(regions)}, false);
}

bool BodyProbe::wants_waits() const {
  return collection_.wants_measurement<OperationEventWaits>() || (outer_ != nullptr && outer_->wants_waits());
}

void BodyProbe::add_wait(const OperationEventWaits::WaitInterval& interval) {
  if (outer_ != nullptr) outer_->add_wait(interval);
  if (waits_.intervals.size() < limits::recorded_waits) {
    waits_.intervals.push_back(interval);
  } else {
    ++waits_.unlisted_count;
    waits_.unlisted_time += interval.duration().value_or(Duration::zero());
  }
}

void BodyProbe::add_number(std::string_view name, double amount) {
  if (!collection_.wants_measurement<OperationNamedNumbers>()) return;
  auto& numbers = numbers_.numbers;
  const auto found = std::ranges::find(numbers, name, &OperationNamedNumbers::Number::name);
  if (found == numbers.end()) {
    numbers.push_back({std::string(name), amount});
  } else {
    found->value += amount;
  }
}

}  // namespace detail

void this_task::add_number(std::string_view name, double amount) {
  detail::check_data_size("a number's name", name.size());
  if (detail::BodyProbe* probe = detail::BodyProbe::current()) probe->add_number(name, amount);
}

}  // namespace debrief
