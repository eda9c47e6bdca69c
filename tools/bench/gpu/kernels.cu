#include "kernels.h"

__global__ void nothing() {}

__global__ void spin(long long ns, long long* took) {
  const auto now = [] {
    long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  const long long start = now();
  long long elapsed = 0;
  while (elapsed < ns) elapsed = now() - start;
  if (took != nullptr) *took = elapsed;
}

void launch_nothing(cudaStream_t stream) { nothing<<<1, 1, 0, stream>>>(); }

void launch_spin(cudaStream_t stream, long long ns, long long* took) { spin<<<1, 1, 0, stream>>>(ns, took); }
