// Programs whose graphs are known.
#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <vector>

#include "scenarios.h"

namespace {

// Each makes one task, which is named after it.
#define TASK(name, clauses, statement) \
  [[gnu::noinline]] void name() { _Pragma(clauses)(statement); }

int left = 0;
int right = 0;
int total = 0;
std::atomic<bool> has_written{false};
omp_depend_t on_total;

TASK(write_both, "omp task depend(out : left, right)", (left = right = 1, has_written = true))
TASK(read_left, "omp task depend(in : left)", std::printf("%.0d", left - 1))
TASK(read_left_too, "omp task depend(in : left) depend(out : total)", total = left)
TASK(change_left, "omp task depend(in : left) depend(inout : left)", left += 2)
TASK(change_right, "omp task depend(inout : right)", right += 4)
TASK(read_both, "omp task depend(in : left, right) depend(depobj : on_total)", total += left + right)
TASK(take_turn, "omp task depend(mutexinoutset : total)", total *= 2)
TASK(read_total, "omp task depend(in : total)", std::printf("%d\n", total))

void edges() {
#pragma omp depobj(on_total) depend(inout : total)
#pragma omp parallel
#pragma omp single
  {
    write_both();
    // With a second thread, the first task is over before those that follow it exist.
    while (omp_get_num_threads() > 1 && !has_written) std::this_thread::yield();
    read_left();
    read_left_too();
    change_left();
    change_right();
    read_both();
    take_turn();
    read_total();
  }
}

/// What a part of a program took, by its own clock.
struct Cost {
  Cost then(Cost next) const { return {work + next.work, span + next.span}; }
  Cost beside(Cost other) const { return {work + other.work, std::max(span, other.span)}; }
  void print() const { std::printf("%ld %ld\n", work, span); }

  long work = 0;
  long span = 0;
};

Cost step(int milliseconds) {
  const long time = work_for(milliseconds);
  return {time, time};
}

Cost divide(int depth) {
  const Cost before = step(40);
  if (depth == 0) return before;
  Cost one;
  Cost other;
#pragma omp task shared(one)
  one = divide(depth - 1);
#pragma omp task shared(other)
  other = divide(depth - 1);
#pragma omp taskwait
  return before.then(one.beside(other)).then(step(20));
}

void tree() {
  Cost cost;
#pragma omp parallel
#pragma omp single
  cost = divide(3);
  cost.print();
}

void wavefront() {
  constexpr std::size_t side = 5;
  std::array<Cost, side * side> cells{};  // The first row and column are an empty border.
#pragma omp parallel
#pragma omp single
  for (std::size_t at = side; at < cells.size(); ++at) {
    Cost* const own = &cells[at];
    const Cost* const above = own - side;
    const Cost* const before = own - 1;
    if (at % side == 0) continue;
#pragma omp task depend(in : above[0], before[0]) depend(out : own[0])
    {
      *own = step(60);
      own->span += std::max(above->span, before->span);
    }
  }
  Cost cost;
  for (const Cost cell : cells) cost = cost.beside(cell);
  cost.print();
}

/// Each sort of wait, one after another, with a grandchild that only the taskgroup waits for.
void waits() {
  std::array<Cost, 10> parts{};
  Cost* const part = parts.data();
#pragma omp parallel num_threads(2)
  {
#pragma omp single
    {
#pragma omp taskgroup
      {
#pragma omp task
        {
#pragma omp task
          part[0] = step(100);
        }
      }
#pragma omp task if (false)
      part[1] = step(100);
#pragma omp task depend(out : part[2])
      part[2] = step(100);
#pragma omp taskwait depend(in : part[2])
#pragma omp taskloop grainsize(1)
      for (int i = 3; i < 7; ++i) part[i] = step(100);
#pragma omp task
      part[7] = step(100);
    }
    part[8 + omp_get_thread_num()] = step(50 + 50 * omp_get_thread_num());
  }
  const Cost loop = part[3].beside(part[4]).beside(part[5]).beside(part[6]);
  part[0].then(part[1]).then(part[2]).then(loop).then(part[7]).then(part[8].beside(part[9])).print();
}

void undeferred_loop() {
  std::array<Cost, 4> parts{};
  Cost* const part = parts.data();
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskloop grainsize(1) if (false)
  for (int i = 0; i < 4; ++i) part[i] = step(100);
  part[0].then(part[1]).then(part[2]).then(part[3]).print();
}

void detached() {
  std::array<Cost, 2> parts{};
  Cost* const part = parts.data();
  std::atomic<int> done{0};
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    auto event = static_cast<omp_event_handle_t>(0);
#pragma omp task detach(event) depend(out : part[0])
    ++done;
#pragma omp task depend(in : part[0])
    part[1] = step(200);
#pragma omp task firstprivate(event)
    {
      part[0] = step(200);
      omp_fulfill_event(event);
    }
  }
  part[0].then(part[1]).print();
}

void nested_teams() {
  std::array<Cost, 4> parts{};
  omp_set_max_active_levels(2);
#pragma omp parallel for num_threads(2)
  for (std::size_t outer = 0; outer < 2; ++outer) {
    const Cost before = step(200);
#pragma omp parallel for num_threads(2)
    for (std::size_t inner = 0; inner < 2; ++inner) parts[2 * outer + inner] = step(200);
    parts[2 * outer] = before.then(parts[2 * outer].beside(parts[2 * outer + 1]));
  }
  parts[0].beside(parts[2]).print();
}

/// More tasks than either runtime queues, and more readers and addresses than Debrief keeps one by one.
void flood() {
  constexpr int readers = 20'000;
  std::vector<int> cells(300'000);
  int* const cell = cells.data();
  std::atomic<int> sum{0};
#pragma omp parallel
#pragma omp single
  {
#pragma omp task depend(out : left)
    left = 1;
    for (int i = 0; i < readers; ++i) {
#pragma omp task depend(in : left) shared(sum)
      sum += left;
    }
    change_left();
#pragma omp taskwait
    for (std::size_t i = 0; i < cells.size(); ++i) {
#pragma omp task depend(out : cell[i])
      cell[i] = 1;
    }
  }
  std::printf("%d %td\n", sum.load(), std::ranges::count(cells, 1));
}

}  // namespace

Scenarios graph_scenarios() {
  return {{"edges", edges},         {"tree", tree},         {"wavefront", wavefront},
          {"waits", waits},         {"detached", detached}, {"undeferred", undeferred_loop},
          {"nested", nested_teams}, {"flood", flood}};
}
