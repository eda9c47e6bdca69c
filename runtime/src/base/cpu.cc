#include "base/cpu.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <fstream>
#include <string>

#include "base/affinity.h"

namespace debrief::detail {
namespace {

namespace fs = std::filesystem;

/// A control group's own quota, rounded up to whole CPUs.
int quota_of(const fs::path& group) {
  long long quota = 0;
  long long period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>((quota + period - 1) / period) : INT_MAX;
}

/// The tightest quota from `mount` down to `group`. In a container, only the top of that path exists.
int tightest_quota(fs::path mount, const fs::path& group) {
  int cpus = quota_of(mount);
  for (const fs::path& step : group.relative_path()) cpus = std::min(cpus, quota_of(mount /= step));
  return cpus;
}

}  // namespace

int usable_cpus() {
  int cpus = count_cpus_of_process();
  std::ifstream groups("/proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string group;
  while (getline(groups, hierarchy, ':') && getline(groups, controllers, ':') && getline(groups, group)) {
    if (controllers.empty()) cpus = std::min(cpus, tightest_quota("/sys/fs/cgroup", group));
    if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      cpus = std::min(cpus, tightest_quota("/sys/fs/cgroup/cpu", group));
    }
  }
  return cpus;
}

}  // namespace debrief::detail
