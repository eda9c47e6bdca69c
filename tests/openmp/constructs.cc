// Programs whose results a wrong wrapper would change, and those that end or start in odd ways.
#include <fcntl.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "scenarios.h"

namespace {

struct alignas(128) Aligned {
  std::array<int, 300> values{};
};

[[gnu::noinline]] long private_copies() {
  std::atomic<long> sum{0};
  Aligned plain;
  std::iota(plain.values.begin(), plain.values.end(), 0);
  std::string text(100, 'x');
  for (int i = 0; i < 10; ++i) {
#pragma omp task firstprivate(plain, text) shared(sum) if (i % 2 == 0)
    sum += plain.values.back() + std::ssize(text) + i;
    text += 'y';
  }
#pragma omp taskwait
  return sum;
}

[[gnu::noinline]] long loops_of_tasks() {
  long sum = 0;
#pragma omp taskloop reduction(+ : sum) num_tasks(7)
  for (long i = 100; i > 0; i -= 3) sum += i;
  return sum;
}

[[gnu::noinline]] long loop_without_group(unsigned long long first) {
  std::atomic<long> sum{0};
  const std::string text(50, 'x');
#pragma omp taskloop nogroup grainsize(1) shared(sum) firstprivate(text)
  for (unsigned long long i = first; i < first + 500; ++i) sum += static_cast<long>(i - first + text.size());
#pragma omp taskwait
  return sum;
}

[[gnu::noinline]] long untied_tasks(int depth) {
  if (depth == 0) return 1;
  long one = 0;
  long other = 0;
#pragma omp task untied shared(one)
  {
#pragma omp taskyield
    one = untied_tasks(depth - 1);
  }
  other = untied_tasks(depth - 1);
#pragma omp taskwait
  return one + other;
}

void all_constructs() {
  std::array<long, 12> results{};
  long reduced = 0;
#pragma omp parallel num_threads(3) reduction(task, + : reduced)
  {
#pragma omp task in_reduction(+ : reduced)
    reduced += 5;
  }
#pragma omp parallel num_threads(3)
  {
    long copied = 0;
#pragma omp single copyprivate(copied)
    copied = private_copies();
#pragma omp atomic
    results[0] += copied;
#pragma omp sections
    {
#pragma omp section
      results[1] = loops_of_tasks();
#pragma omp section
      results[2] = loop_without_group(1ULL << 63U);
#pragma omp section
      results[3] = untied_tasks(8);
    }
#pragma omp for ordered schedule(dynamic)
    for (int i = 0; i < 9; ++i) {
#pragma omp ordered
      results[4] = 10 * results[4] + i;
    }
#pragma omp critical(named)
    ++results[5];
  }
#pragma omp parallel for schedule(dynamic, 3) num_threads(2)
  for (int i = 0; i < 2; ++i) results[6] = i == 1 ? 6 : results[6];
#pragma omp parallel for schedule(runtime) num_threads(2)
  for (int i = 7; i < 9; ++i) results[static_cast<std::size_t>(i)] = i;
#pragma omp parallel sections num_threads(2)
  {
#pragma omp section
    results[9] = 9;
#pragma omp section
    results[10] = 10;
  }
#pragma omp task shared(results)
  results[11] = reduced;
#pragma omp taskwait
  for (const long result : results) std::printf("%ld ", result);
  std::puts("");
}

/// Tasks that wait for dependences, inside such waits and inside the last barrier of a region.
void waits_for_dependences() {
  std::array<int, 8> cells{};
  int* const cell = cells.data();
  for (int round = 0; round < 3; ++round) {
#pragma omp parallel num_threads(3)
#pragma omp single nowait
    for (std::size_t i = 0; i < cells.size(); ++i) {
#pragma omp task
      {
#pragma omp task depend(out : cell[i])
        {
          int inner = 0;
#pragma omp task depend(out : inner) shared(inner)
          inner = work_for(1) > 0 ? 1 : 0;
#pragma omp taskwait depend(in : inner)
          cell[i] += inner;
        }
#pragma omp task depend(inout : cell[i]) if (false)
        cell[i] *= 2;
      }
    }
  }
  std::printf("%d\n", std::reduce(cells.begin(), cells.end()));
}

/// libomp splits a loop this long by tasks of its own.
void long_taskloop() {
  std::atomic<int> count{0};
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskloop grainsize(1) shared(count)
  for (int i = 0; i < 1000; ++i) ++count;
  std::printf("%d\n", count.load());
}

void waits_for_each_reader() {
  int cell = 0;
  std::atomic<bool> is_done{false};
#pragma omp parallel num_threads(2)
  {
#pragma omp single nowait
    {
      for (int i = 0; i < 1000; ++i) {
#pragma omp task depend(in : cell) shared(cell)
        ++cell;
#pragma omp taskwait depend(inout : cell)
      }
      is_done = true;
      is_done.notify_all();
    }
#ifdef __clang__
    // libomp 14 sometimes crashes, with no tool loaded, if another thread ends the task that such a wait
    // needs.
    is_done.wait(false);
#endif
  }
  std::printf("%d\n", cell);
}

void league() {
  std::array<int, 2> seen{};
#pragma omp teams num_teams(2)
  seen.at(static_cast<std::size_t>(omp_get_team_num())) = 1;
  std::printf("%d\n", seen[0]);
}

/// Its own files get the numbers of the descriptors that it has closed.
void closes_descriptors() {
  std::atomic<int> count{0};
#pragma omp parallel num_threads(2)
  ++count;
  closefrom(3);
  for (int i = 0; i < 8; ++i)
    count += open(("own." + std::to_string(i)).c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600) < 0 ? 100 : 0;
#pragma omp parallel num_threads(2)
  ++count;
  std::printf("%d\n", count.load());
}

/// The first task cancels its group, and the others cannot start before it has ended.
void cancelled() {
  std::atomic<int> ran{0};
  std::atomic<bool> are_all_made{false};
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskgroup
  {
#pragma omp task depend(out : ran) shared(are_all_made)
    {
      while (!are_all_made) std::this_thread::yield();
#pragma omp cancel taskgroup
    }
    for (int i = 0; i < 20; ++i) {
#pragma omp task depend(in : ran) shared(ran)
      ++ran;
    }
    are_all_made = true;
  }
#pragma omp parallel num_threads(3)
  {
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
    ++ran;
  }
  std::printf("%d\n", ran.load());
}

void unseen_constructs() {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(tofrom : sum)
  for (int i = 0; i < 100; ++i) sum += i;
  std::vector<int> sums(50, 1);
#pragma omp parallel for ordered(1) num_threads(2) schedule(static, 1)
  for (int i = 1; i < 50; ++i) {
#pragma omp ordered depend(sink : i - 1)
    sums[static_cast<std::size_t>(i)] += sums[static_cast<std::size_t>(i - 1)];
#pragma omp ordered depend(source)
  }
  std::printf("%d %d\n", sum, sums.back());
}

[[gnu::noinline]] void count_threads() {
  std::atomic<int> count{0};
#pragma omp parallel num_threads(2)
  ++count;
  std::printf("%d\n", count.load());
}

[[gnu::noinline]] void quitter() {
#pragma omp task
  std::exit(7);
}

void exit_in_task() {
  count_threads();
#pragma omp parallel num_threads(2)
#pragma omp master
  {
#pragma omp taskgroup
    quitter();
  }
}

// A child cannot use the threads of its parent's libgomp, so the parent starts none.
void forks() {
  std::atomic<int> count{0};
#pragma omp parallel num_threads(1)
  ++count;
  for (const bool uses_openmp : {true, false}) {
    if (fork() == 0) {
      if (uses_openmp) count_threads();
      std::exit(0);
    }
    int status = 0;
    wait(&status);
    count += status;
  }
  std::printf("%d\n", count.load());
}

void threads_of_its_own() {
  for (int i = 0; i < 3; ++i) std::thread(count_threads).join();
}

}  // namespace

Scenarios construct_scenarios() {
  return {{"constructs", all_constructs},
          {"cancelled", cancelled},
          {"long-taskloop", long_taskloop},
          {"readers", waits_for_each_reader},
          {"league", league},
          {"closes", closes_descriptors},
          {"dependent-waits", waits_for_dependences},
          {"unseen", unseen_constructs},
          {"exit", exit_in_task},
          {"forks", forks},
          {"threads", threads_of_its_own},
          {"nothing", [] { std::puts("no OpenMP"); }}};
}
