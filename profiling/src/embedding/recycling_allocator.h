#pragma once

#include <debrief/profiling/host/block_pool.h>
#include <debrief/profiling/shortfalls.h>

#include <memory>
#include <utility>

#include "process_state.h"

namespace debrief::detail {

/// Allocates single objects from a `BlockPool`, through a cache that lasts as long as the calling thread.
template <class T>
class RecyclingAllocator {
 public:
  using value_type = T;

  RecyclingAllocator() = default;
  template <class Other>
  RecyclingAllocator(RecyclingAllocator<Other> /*other*/) {}
  bool operator==(const RecyclingAllocator&) const = default;

  static T* allocate(std::size_t /*one*/) {
    static_assert(alignof(T) <= alignof(std::max_align_t));
    Cache* const cache = own_cache();
    return static_cast<T*>(cache != nullptr ? cache->allocate() : ::operator new(sizeof(T)));
  }

  static void deallocate(T* block, std::size_t /*one*/) {
    if (Cache* cache = own_cache()) return cache->deallocate(block);
    ::operator delete(block);
  }

 private:
  using Cache = hosting::BlockPool::Cache;

  /// Null without memory, and once the thread is ending, when its other destructors may yet come here.
  static Cache* own_cache() {
    static constinit hosting::BlockPool pool(sizeof(T));
    static constinit thread_local Cache* cache = nullptr;  // On the heap, as thread-local storage is scarce.
    static constinit thread_local bool has_ended = false;
    struct Closer {
      ~Closer() {
        has_ended = true;
        delete std::exchange(cache, nullptr);
      }
    };
    const auto prepare = [] {
      auto made = std::make_unique<Cache>(pool);
      check_room_for_thread_destructor();
      cache = made.release();
    };
    if (cache == nullptr && !has_ended && if_memory_allows(prepare)) {
      static thread_local const Closer closer;
    }
    return cache;
  }
};

}  // namespace debrief::detail
