// An OpenMP program with regions and wrapped callables. usage: marked [wrapped]
#include <debrief/profiling.h>

#include "scenarios.h"

namespace {

void solve() {
  DEBRIEF_REGION("solve");
#pragma omp parallel num_threads(2)
  {
    DEBRIEF_REGION("across barriers");
#pragma omp barrier
#pragma omp single
    {
      DEBRIEF_REGION("launch");
      for (int i = 0; i < 100; ++i) {
#pragma omp task
        {
          DEBRIEF_REGION("tile");
          work_for(2);
        }
      }
#pragma omp taskwait
    }
  }
}

}  // namespace

int main(int argc, char** /*argv*/) {
  debrief::Mailbox unused([](const debrief::ProfilingResponse& /*response*/) {});
  if (argc == 1) solve();
  if (argc != 1) debrief::Profiled(unused, "callable", {}, solve)();
}
