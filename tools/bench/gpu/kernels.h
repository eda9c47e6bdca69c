// The part of the CUDA benchmark that nvcc compiles.
#pragma once

#include <cuda_runtime_api.h>

void launch_nothing(cudaStream_t stream);
/// Spins for `ns` by the device's clock. Unless `took` is null, the kernel stores there how long it really
/// did.
void launch_spin(cudaStream_t stream, long long ns, long long* took);
