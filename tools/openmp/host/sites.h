// The constructs of a program, by the addresses of their code.
#pragma once

#include <debrief/profiling/host/label.h>
#include <debrief/profiling/mutex.h>

#include <array>
#include <atomic>

#include "host/debug_info.h"

namespace debrief::openmp {

enum class Construct : std::uint8_t {
  PARALLEL,
  AFTER_BARRIER,  ///< The part of a parallel region that follows one of its barriers.
  TASK,
  TASKLOOP,
  SPLITTER,  ///< A task of the runtime's own, which creates some of a taskloop's tasks.
  RESUMED,   ///< A later stretch of an untied task.
  LOCK,
};

/// One construct. It lasts as long as the process.
struct Site {
  std::string name;  ///< That of its operations' kind; for a lock, that of the number which sums its waits.
  hosting::OperationLabel label;
};

/// Thread-safe.
class Sites {
 public:
  struct Key {
    auto operator<=>(const Key&) const = default;

    const void* address;
    const Site* whole;  ///< For `AFTER_BARRIER`, `SPLITTER` and `RESUMED`: the construct that it is part of.
    Construct construct;
    CodeRole role;
  };

  /// The sites that one thread has used lately, so that finding them again takes no lock.
  class Cache {
    friend class Sites;
    std::array<std::pair<Key, const Site*>, 64> entries_{};
    std::uint64_t unloads_ = 0;
  };

  /// Throws `std::bad_alloc`.
  const Site& find(const Key& key, Cache& cache) {
    if (const std::uint64_t unloads = unloads_.load(std::memory_order_relaxed); unloads != cache.unloads_) {
      cache = {};
      cache.unloads_ = unloads;
    }
    constexpr std::uint64_t scatter = 0x9e3779b97f4a7c15;
    auto& [cached, site] = cache.entries_[(reinterpret_cast<std::uintptr_t>(key.address) * scatter) >> 58U];
    if (site == nullptr || cached != key) {
      site = &look_up(key);
      cached = key;
    }
    return *site;
  }

  /// Tells it how many modules have been unloaded. Other code may have their addresses now.
  void note_unloads(std::uint64_t unloads);

 private:
  const Site& look_up(const Key& key);

  std::atomic<std::uint64_t> unloads_{0};
  hosting::Mutex mutex_;
  DebugInfo debug_info_ DEBRIEF_GUARDED_BY(mutex_);
  std::map<Key, const Site*> by_key_ DEBRIEF_GUARDED_BY(mutex_);
  std::map<std::string, Site> by_name_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::openmp
