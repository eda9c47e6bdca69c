#include "support/harness.h"

#include <malloc.h>
#include <unistd.h>

#include <fstream>

Collector::Collector(Runtime& runtime)
    : runtime_(runtime),
      callback_(runtime.register_callback("collector", [this](const ProfilingResponse& response) {
        const std::lock_guard lock(mutex_);
        responses_.emplace_back(response);
        arrived_.notify_one();
      })) {}

std::vector<ProfilingMeasurementID> Collector::all_ids() {
  std::vector<ProfilingMeasurementID> ids;
  for (int number = 0; number < PMID_REALM_LAST; ++number) {
    const auto id = static_cast<ProfilingMeasurementID>(number);
    if (!measurement_name(id).empty()) ids.push_back(id);
  }
  return ids;
}

ProfilingRequestSet Collector::everything() const {
  static const std::vector<ProfilingMeasurementID> ids = all_ids();
  return set_of(request<>().add_measurements(ids).add_counters("perf::PAGE-FAULTS"));
}

ProfilingRequestSet Collector::set_of(const ProfilingRequest& request) {
  ProfilingRequestSet set;
  set.add_request(request);
  return set;
}

OwnedProfilingResponse Collector::next() {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, [this] { return !responses_.empty(); });
  OwnedProfilingResponse response = responses_.front();
  responses_.pop_front();
  return response;
}

std::vector<OwnedProfilingResponse> Collector::all() {
  runtime_.drain();
  const std::lock_guard lock(mutex_);
  std::vector<OwnedProfilingResponse> responses(responses_.begin(), responses_.end());
  responses_.clear();
  return responses;
}

OwnedProfilingResponse Collector::only() {
  const std::vector<OwnedProfilingResponse> responses = all();
  REQUIRE(responses.size() == 1);
  return responses.front();
}

Hold::Hold(Processor processor)
    : finished_(processor.spawn("hold", [this] {
        started_.count_down();
        released_.wait();
      })) {
  started_.wait();
}

void Hold::release() {
  if (!finished_.exists()) return;
  released_.count_down();
  std::exchange(finished_, {}).wait_faultaware();
}

void settle(Processor processor) {
  processor.spawn("settle", [] {}, {.priority = -1}).wait();
}

std::size_t resident_bytes() {
  malloc_trim(0);
  std::size_t total_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}
