#pragma once

#include <sys/resource.h>

#include "support/sanitizers.h"

/// Makes allocation fail past so many GiB, for as long as it exists. A sanitizer's shadow memory rules that
/// out.
template <rlim_t Gibibytes = 2>
class MemoryCap {
 public:
  MemoryCap() {
    getrlimit(RLIMIT_DATA, &before_);
    const rlimit capped{Gibibytes << 30U, before_.rlim_max};
    if (!DEBRIEF_UNDER_SANITIZER) setrlimit(RLIMIT_DATA, &capped);
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_DATA, &before_); }

 private:
  rlimit before_{};
};
