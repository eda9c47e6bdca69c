#include "cuda_launches.h"

namespace {

__global__ void add(char* first, long stride, std::size_t count, int amount) {
  const std::size_t position = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (position < count) *reinterpret_cast<int*>(first + position * stride) += amount;
}

__global__ void copy(int* target, const int* source) { *target = *source; }

__device__ long now() {
  long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void spin(long long nanoseconds, long long* took) {
  const long start = now();
  long long passed = 0;
  while (passed < nanoseconds) passed = now() - start;
  if (took != nullptr) *took = passed;
}

__global__ void gated(const volatile int* gate, bool fails) {
  while (*gate == 0) {
  }
  if (fails) __trap();
}

}  // namespace

void launch_add(cudaStream_t stream, int* first, long stride, std::size_t count, int amount) {
  add<<<(count + 255) / 256, 256, 0, stream>>>(reinterpret_cast<char*>(first), stride, count, amount);
}

void launch_spin(cudaStream_t stream, long nanoseconds, long long* took) {
  spin<<<1, 1, 0, stream>>>(nanoseconds, took);
}

void launch_too_wide(cudaStream_t stream) { spin<<<1, 4096, 0, stream>>>(0, nullptr); }

void launch_copy(cudaStream_t stream, int* target, const int* source) {
  copy<<<1, 1, 0, stream>>>(target, source);
}

void launch_gated(cudaStream_t stream, const volatile int* gate, bool fails) {
  gated<<<1, 1, 0, stream>>>(gate, fails);
}
