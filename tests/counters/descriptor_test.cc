// Counters under a limit on file descriptors. The cases are hidden, since a hard limit cannot be raised
// again.
#include <fcntl.h>
#include <sys/resource.h>

#include <latch>
#include <thread>

#include "counters/machine.h"

namespace {

void limit_descriptors(rlim_t soft, rlim_t hard) {
  simulate_kinds_of_core(1);
  find_counter_event(page_faults);
  const rlimit limit{soft, hard};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

long files_that_can_be_opened() {
  std::vector<int> files;
  for (int file = 0; (file = open("/dev/null", O_RDONLY)) >= 0;) files.push_back(file);
  for (const int file : files) close(file);
  return std::ssize(files);
}

/// Threads that have each counted a lap, and keep their descriptors until this is destroyed.
class CountingThreads {
 public:
  CountingThreads(std::size_t count, std::string_view events)
      : counters_(count, papi_vector(events)), have_counted_(std::ssize(counters_)) {
    for (papi_vector& own : counters_) {
      threads_.emplace_back([this, &own] {
        own.start();
        own.stop();
        have_counted_.count_down();
        may_end_.wait();
      });
    }
    have_counted_.wait();
  }
  CountingThreads(const CountingThreads&) = delete;
  CountingThreads& operator=(const CountingThreads&) = delete;
  ~CountingThreads() { may_end_.count_down(); }

  long events_with(CountStatus status) const {
    long found = 0;
    for (const papi_vector& own : counters_) {
      for (std::size_t i = 0; i < own.size(); ++i) found += own.status(i) == status ? 1 : 0;
    }
    return found;
  }

 private:
  std::vector<papi_vector> counters_;
  std::latch have_counted_;
  std::latch may_end_{1};
  std::vector<std::jthread> threads_;
};

constexpr const char* six_events =
    "perf::PAGE-FAULTS perf::TASK-CLOCK perf::CPU-CLOCK perf::MINOR-FAULTS perf::MAJOR-FAULTS perf::FAULTS";

}  // namespace

TEST_CASE("counters raise the soft limit by the descriptors that they hold", "[.soft-limit]") {
  SKIP_IF(lack_of_software_events());
  limit_descriptors(1024, 4096);
  const long before = files_that_can_be_opened();
  for (int round = 0; round < 2; ++round) {
    const CountingThreads threads(192, six_events);
    CHECK(threads.events_with(CountStatus::EXACT) == 192L * 6);
    CHECK(files_that_can_be_opened() == before);
  }
}

TEST_CASE("under a hard limit counters take a sixteenth of the descriptors, and say why the rest have none",
          "[.hard-limit]") {
  SKIP_IF(lack_of_software_events());
  const CapturedStderr errors;
  limit_descriptors(1024, 1024);
  const long before = files_that_can_be_opened();
  const CountingThreads threads(192, six_events);
  const long counted = threads.events_with(CountStatus::EXACT) + threads.events_with(CountStatus::ESTIMATE);
  CHECK((counted >= 1 && counted <= 64));
  CHECK(threads.events_with(CountStatus::TOO_MANY_AT_ONCE) == 192L * 6 - counted);
  CHECK(files_that_can_be_opened() == before - counted);
  CHECK(times_fallen_short(Shortfall::DESCRIPTORS) != 0);
  CHECK_THAT(errors.text(), mentions("ulimit -Hn"));
  CHECK(errors.lines() == 1);
}

TEST_CASE("an event that does not fit says so, and gets its turn when the others are idle", "[.hard-limit]") {
  SKIP_IF(lack_of_software_events());
  limit_descriptors(32, 32);  // Counters may take two, and another thread has one of them.
  std::optional<CountingThreads> other(std::in_place, 1, page_faults);
  const auto lap = [](papi_vector& counters, std::size_t pages) {
    counters.start();
    touch_fresh_pages(pages);
    counters.stop();
  };
  papi_vector both("perf::PAGE-FAULTS perf::TASK-CLOCK");
  papi_vector later = both;
  papi_vector second(task_clock);
  lap(both, 1000);
  lap(second, 1);
  lap(later, 1);
  other.reset();
  later.reset();
  burn(110ms);
  lap(later, 1);
  CHECK((both.status(0) == CountStatus::EXACT && both.status(1) == CountStatus::TOO_MANY_AT_ONCE));
  CHECK(is_about(both.get()[0], 1000));
  CHECK_FALSE(both.get()[1]);
  CHECK(second.status(0) == CountStatus::EXACT);
  CHECK((later.status(0) == CountStatus::EXACT && later.status(1) == CountStatus::EXACT));
}
