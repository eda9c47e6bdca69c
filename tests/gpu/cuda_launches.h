// The part of the CUDA tests that nvcc compiles.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

void launch_add(cudaStream_t stream, int* first, long stride, std::size_t count, int amount);
/// The kernel writes to `took` how long it ran, by its own clock.
void launch_spin(cudaStream_t stream, long nanoseconds, long long* took = nullptr);
/// CUDA refuses this launch, whose block has too many threads.
void launch_too_wide(cudaStream_t stream);
void launch_copy(cudaStream_t stream, int* target, const int* source);
/// Spins until the host has set `*gate`, and then faults if it `fails`.
void launch_gated(cudaStream_t stream, const volatile int* gate, bool fails);
