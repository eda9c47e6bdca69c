// The GPU benchmark's measurements. Each needs a fresh process, since a runtime may leave the driver's
// tracing on and so slow the plain API too. They return nanoseconds, and throw if they find a wrong result.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "api.h"

struct Device {
  Turns turns_for(double nanoseconds) const {
    return std::max(static_cast<Turns>(nanoseconds * turns_per_nanosecond), Turns{1});
  }

  std::array<char, 256> name{};
  double turns_per_nanosecond = 0;  ///< Measured once, so that both sides run the same kernels.
};

struct KernelCosts {
  double chain_10us = 0;
  double chain_100us = 0;
  double fan = 0;
  double echo = 0;
};
KernelCosts plain_kernel_costs(const Device& device);
KernelCosts task_kernel_costs(const Device& device, bool is_timed);

struct BulkCosts {
  double to_device = 0;
  double to_host = 0;
  double fill_zero = 0;
  double fill_one = 0;
};
BulkCosts plain_bulk_costs(const Device& device);
BulkCosts transfer_bulk_costs();

/// Returns the round trip of a short task while another's long kernel runs. Without a request, it is zero if
/// the device does not run the two at once.
double cost_beside_long_kernel(const Device& device, bool is_timed);

struct Sample {
  double debrief = 0;
  double baseline = 0;
};
inline constexpr std::array counted_lengths{1e4, 1e5, 1e6, 1e7};
/// For each of `counted_lengths`, returns a kernel's reported duration and its own count.
std::array<Sample, counted_lengths.size()> reported_durations(const Device& device);

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}
