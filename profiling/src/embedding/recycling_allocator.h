#pragma once

#include <debrief/profiling/shortfalls.h>

#include <array>
#include <memory>
#include <utility>

#include "process_state.h"

namespace debrief::detail {

/// For single objects that one thread makes and another frees, which with malloc contend for one lock each
/// time. Here blocks go back in batches. At most 4,096 are kept for the process, and 64 for each thread.
template <class T>
class RecyclingAllocator {
 public:
  using value_type = T;

  RecyclingAllocator() = default;
  template <class Other>
  RecyclingAllocator(RecyclingAllocator<Other> /*other*/) {}
  bool operator==(const RecyclingAllocator&) const = default;

  static T* allocate(std::size_t /*one*/) {
    Spares& spares = own_spares();
    if (spares.count == 0 && spares.is_open) {
      const MutexLock lock(process_locks.spare_blocks);
      if (batches_ != 0) {
        *spares.blocks = depot_[--batches_];
        spares.count = batch_size;
      }
    }
    return spares.count != 0 ? (*spares.blocks)[--spares.count] : std::allocator<T>().allocate(1);
  }

  static void deallocate(T* block, std::size_t /*one*/) {
    Spares& spares = own_spares();
    if (spares.count == batch_size) {
      const MutexLock lock(process_locks.spare_blocks);
      if (batches_ < batches_kept) {
        depot_[batches_++] = *spares.blocks;
        spares.count = 0;
      }
    }
    if (spares.count == batch_size || !spares.is_open) return std::allocator<T>().deallocate(block, 1);
    (*spares.blocks)[spares.count++] = block;
  }

 private:
  static constexpr std::size_t batch_size = 64;
  static constexpr std::size_t batches_kept = 64;
  using Batch = std::array<T*, batch_size>;

  struct Spares {
    Batch* blocks = nullptr;  // On the heap, as thread-local storage is scarce.
    std::size_t count = 0;
    bool is_open = false;    // The thread's end will free the blocks.
    bool has_ended = false;  // Its other destructors may yet come here.
  };

  static Spares& own_spares() {
    static constinit thread_local Spares spares;
    struct Closer {
      ~Closer() {
        while (spares.count != 0) std::allocator<T>().deallocate((*spares.blocks)[--spares.count], 1);
        spares.is_open = false;
        spares.has_ended = true;
        delete std::exchange(spares.blocks, nullptr);
      }
    };
    const auto prepare = [] {
      auto blocks = std::make_unique<Batch>();
      check_room_for_thread_destructor();
      spares.blocks = blocks.release();
    };
    if (!spares.is_open && !spares.has_ended && if_memory_allows(prepare)) {
      static thread_local const Closer closer;
      spares.is_open = true;
    }
    return spares;
  }

  static inline constinit std::array<Batch, batches_kept> depot_
      DEBRIEF_GUARDED_BY(process_locks.spare_blocks){};
  static inline constinit std::size_t batches_ DEBRIEF_GUARDED_BY(process_locks.spare_blocks) = 0;
};

}  // namespace debrief::detail
