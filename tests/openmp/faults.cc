// Programs with one planted cause of slowness each.
#include <omp.h>

#include <cstdio>
#include <ctime>

#include "scenarios.h"

namespace {

/// By the thread's own CPU clock, so that a busy machine does not shorten it.
void compute_for(long microseconds) {
  const auto used = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
  };
  for (const long end = used() + microseconds; used() < end;) {
  }
}

void uneven_loop() {
#pragma omp parallel num_threads(2)
  {
#pragma omp for schedule(static)
    for (int i = 0; i < 10; ++i) compute_for(500);
#pragma omp for schedule(static)
    for (int i = 0; i < 10; ++i) compute_for(i < 5 ? 3'000 : 60'000);
  }
}

void serial_between_loops() {
  for (int round = 0; round < 4; ++round) {
    if (round != 0) compute_for(150'000);
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; ++i) compute_for(5'000);
  }
}

void single_thread_in_region() {
#pragma omp parallel num_threads(2)
  {
#pragma omp for
    for (int i = 0; i < 2; ++i) compute_for(5'000);
#pragma omp single
    compute_for(400'000);
  }
}

void tiny_tasks() {
  long sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int i = 0; i < 200'000; ++i) {
#pragma omp task shared(sum)
#pragma omp atomic
    sum += i;
  }
  std::printf("%ld\n", sum);
}

void contended_critical() {
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < 100; ++i) {
#pragma omp critical
    work_for(3);
  }
}

void contended_lock() {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int i = 0; i < 100; ++i) {
#pragma omp task shared(lock)
    {
      omp_set_lock(&lock);
      work_for(3);
      omp_unset_lock(&lock);
    }
  }
  omp_destroy_lock(&lock);
}

}  // namespace

Scenarios fault_scenarios() {
  return {{"uneven", uneven_loop}, {"serial", serial_between_loops}, {"single", single_thread_in_region},
          {"tiny", tiny_tasks},    {"critical", contended_critical}, {"lock", contended_lock}};
}
