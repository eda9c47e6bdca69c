#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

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
    if (spares.count == 0 && !spares.is_closed) {
      const std::lock_guard lock(depot().mutex);
      if (std::vector<Batch>& full = depot().full; !full.empty()) {
        spares = {full.back(), batch_size};
        full.pop_back();
      }
    }
    return spares.count != 0 ? spares.blocks[--spares.count] : std::allocator<T>().allocate(1);
  }

  static void deallocate(T* block, std::size_t /*one*/) {
    Spares& spares = own_spares();
    if (spares.count == batch_size) {
      const std::lock_guard lock(depot().mutex);
      if (std::vector<Batch>& full = depot().full; full.size() < batches_kept) {
        full.push_back(spares.blocks);
        spares.count = 0;
      }
    }
    if (spares.count == batch_size || spares.is_closed) return std::allocator<T>().deallocate(block, 1);
    spares.blocks[spares.count++] = block;
  }

 private:
  static constexpr std::size_t batch_size = 64;
  static constexpr std::size_t batches_kept = 64;
  using Batch = std::array<T*, batch_size>;

  struct Spares {
    Batch blocks{};
    std::size_t count = 0;
    bool is_closed = false;  // The thread is ending, but its other destructors may yet come here.
  };

  struct Depot {
    Depot() { full.reserve(batches_kept); }
    std::mutex mutex;
    std::vector<Batch> full;
  };

  static Depot& depot() {
    static Depot& depot = *new Depot();  // It outlives all threads.
    return depot;
  }

  static Spares& own_spares() {
    static constinit thread_local Spares spares;
    struct Closer {
      ~Closer() {
        while (spares.count != 0) std::allocator<T>().deallocate(spares.blocks[--spares.count], 1);
        spares.is_closed = true;
      }
    };
    if (!spares.is_closed) static thread_local const Closer closer;
    return spares;
  }
};

}  // namespace debrief::detail
