// Whether a thread's events were counting for all the time that it ran. Where cores are of several kinds, the
// kernel counts a group of events on only one kind, and PAPI does not say so.
#pragma once

namespace debrief::detail {

/// Whether the kernel has several units of counters, each for only some of the cores.
bool has_hybrid_cores();

/// Compares two of the kernel's task clocks on the calling thread: one in the group, which runs only while
/// the group counts, and one of its own, which always does. It holds a file descriptor.
class CountCoverage {
 public:
  CountCoverage();
  CountCoverage(const CountCoverage&) = delete;
  CountCoverage& operator=(const CountCoverage&) = delete;
  ~CountCoverage();

  bool is_open() const { return descriptor_ >= 0; }

  /// Call these just before and just after a read of the group, in which its clock showed `counting`.
  /// `after_read` returns whether the group has counted all the time since the previous read.
  void before_read() { before_read_ = running_time(); }
  bool after_read(long long counting);

 private:
  long long running_time() const;

  int descriptor_;
  long long before_read_ = 0;
  long long after_last_read_ = 0;
  long long last_counting_ = 0;
};

}  // namespace debrief::detail
