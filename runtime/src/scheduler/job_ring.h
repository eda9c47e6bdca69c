#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <new>
#include <utility>

#include "scheduler/job.h"

namespace debrief::detail {

/// A queue of jobs from one thread to one other, in which neither makes an atomic read-modify-write. A job is
/// published by the store of its address, so the receiver learns of it from a single cache line. The ring is
/// a list of segments, and the sender reuses those that the receiver has left.
class JobRing {
 public:
  JobRing() = default;
  JobRing(const JobRing&) = delete;
  JobRing& operator=(const JobRing&) = delete;
  ~JobRing() {
    while (oldest_ != nullptr) delete take_first(oldest_);
    while (spares_ != nullptr) delete take_first(spares_);
  }

  /// For the sender. Returns false if there is no memory for the job.
  bool push(Job& job) {
    if (written_ == Segment::length && !extend()) return false;
    writing_->cells[written_++].store(cell_for(job), std::memory_order_release);
    return true;
  }

  // For the receiver.
  bool empty() { return front_cell() == 0; }
  /// Removes the oldest job and returns it, unless there is none or `is_due(job)` is false.
  template <class IsDue>
  Job* pop_if(IsDue&& is_due) {
    constexpr std::size_t lookahead = 6;
    const Cell cell = front_cell();
    if (cell == 0) return nullptr;
    Job* job = prefetched(cell);
    if (!is_due(*job)) return nullptr;
    if (++read_ + lookahead < Segment::length) {
      if (const Cell later = reading_->cells[read_ + lookahead].load(std::memory_order_relaxed))
        prefetched(later);
    }
    return job;
  }
  Job* pop() {
    return pop_if([](const Job& /*job*/) { return true; });
  }

 private:
  /// A job's address, or zero. Its low bits count the job's further cache lines, so that the receiver can
  /// fetch them all at once.
  using Cell = std::uintptr_t;
  static constexpr Cell line_bits = alignof(Job) - 1;

  static Cell cell_for(const Job& job) {
    return reinterpret_cast<Cell>(&job) | std::min<Cell>((job.footprint() - 1) / cache_line, line_bits);
  }
  static Job* prefetched(Cell cell) {
    auto* job = reinterpret_cast<Job*>(cell & ~line_bits);  // NOLINT(performance-no-int-to-ptr)
    prefetch_for_writing(job, ((cell & line_bits) + 1) * cache_line);
    return job;
  }

  Cell front_cell() {
    if (read_ == Segment::length && !advance()) return 0;
    return reading_->cells[read_].load(std::memory_order_acquire);
  }

  struct alignas(cache_line) Segment {
    static constexpr std::size_t length = 127;

    std::array<std::atomic<Cell>, length> cells{};
    std::atomic<Segment*> next{nullptr};
  };
  // A ring that outgrows its first segment is a busy one. Growing by many at once lets it soon stop
  // allocating.
  static constexpr std::size_t segments_added = 16;
  static constexpr std::size_t spares_kept = 2 * segments_added;

  static Segment* take_first(Segment*& list) {
    return std::exchange(list, list->next.load(std::memory_order_relaxed));
  }

  void add_spare(Segment* segment) {
    segment->next.store(std::exchange(spares_, segment), std::memory_order_relaxed);
    ++spare_count_;
  }

  [[gnu::noinline]] bool extend() {
    for (const std::size_t left = segments_left_.load(std::memory_order_acquire); reclaimed_ != left;
         ++reclaimed_)
      add_spare(take_first(oldest_));
    for (; spare_count_ > spares_kept; --spare_count_) delete take_first(spares_);
    for (std::size_t wanted = spare_count_ == 0 ? segments_added : 0; wanted != 0; --wanted) {
      if (auto* segment = new (std::nothrow) Segment) add_spare(segment);
    }
    if (spare_count_ == 0) return false;
    --spare_count_;
    Segment* fresh = std::construct_at(take_first(spares_));
    writing_->next.store(fresh, std::memory_order_release);
    writing_ = fresh;
    written_ = 0;
    return true;
  }

  bool advance() {
    Segment* next = reading_->next.load(std::memory_order_acquire);
    if (next == nullptr) return false;
    reading_ = next;
    read_ = 0;
    segments_left_.store(segments_left_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    return true;
  }

  // The sender's.
  Segment* oldest_ = new Segment;
  Segment* writing_ = oldest_;
  std::size_t written_ = 0;
  std::size_t reclaimed_ = 0;
  Segment* spares_ = nullptr;
  std::size_t spare_count_ = 0;

  // The receiver's.
  alignas(no_false_sharing) Segment* reading_ = oldest_;
  std::size_t read_ = 0;
  std::atomic<std::size_t> segments_left_{0};
};

}  // namespace debrief::detail
