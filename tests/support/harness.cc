#include "support/harness.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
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
  return set_of(request<>().add_measurements(ids));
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

CapturedStderr::CapturedStderr() : original_(dup(STDERR_FILENO)), file_(memfd_create("stderr", 0)) {
  dup2(file_, STDERR_FILENO);
}

CapturedStderr::~CapturedStderr() {
  dup2(original_, STDERR_FILENO);
  close(original_);
  close(file_);
}

std::string CapturedStderr::text() const {
  std::string text(std::size_t{1} << 20U, '\0');
  text.resize(static_cast<std::size_t>(pread(file_, text.data(), text.size(), 0)));
  return text;
}

std::size_t CapturedStderr::lines() const {
  return static_cast<std::size_t>(std::ranges::count(text(), '\n'));
}

void settle(Processor processor) {
  processor.spawn("settle", [] {}, {.priority = -1}).wait();
}

void burn(Duration cpu_time) {
  const auto used = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
  };
  for (const Duration start = used(); used() - start < cpu_time;) {
  }
}

std::size_t resident_bytes() {
  malloc_trim(0);
  std::size_t total_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}
