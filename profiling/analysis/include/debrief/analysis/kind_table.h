/// @file
/// The figures of each kind of operation. docs/command.md defines the terms.
#pragma once

#include <debrief/analysis/profile.h>

#pragma GCC visibility push(default)

namespace debrief::analysis {

/// Where the lives of some operations went.
struct TimeSplit {
  TotalDuration waiting{};  ///< From the launch until they were ready.
  TotalDuration queued{};   ///< From then until they started.
  TotalDuration running{};
  TotalDuration blocked{};  ///< They had started, and were suspended.
};

struct KindFigures {
  /// The operations whose duration is at least `from`, and less than `to`.
  struct Bucket {
    Duration from{};
    Duration to{};
    std::uint64_t count = 0;
  };

  Index kind = 0;  ///< Its row in the profile.
  std::string name;
  OperationKind type = OperationKind::TASK;
  std::uint64_t count = 0;
  std::uint64_t failed = 0;
  TotalDuration total{};  ///< The sum of the durations, which include the time blocked.
  /// Of the durations, by nearest rank. They are absent if no operation of the kind has ended.
  std::optional<Duration> median{};
  std::optional<Duration> p99{};
  std::optional<Duration> maximum{};
  TimeSplit time{};
  TotalDuration device_time{};          ///< The sum of its work on devices, whose pieces can overlap.
  std::vector<Bucket> histogram{};      ///< Four buckets to each doubling, without those that are empty.
  std::optional<std::string> source{};  ///< Where most of its time was launched from, as in "solver.cc:88".
  /// Of single operations that have ended, and absent as `median` is.
  std::optional<Duration> running_median{};
  std::optional<Duration> running_p99{};
  std::optional<Duration> waiting_median{};
  std::optional<Duration> queued_median{};
  std::optional<TotalDuration> off_cpu{};  ///< The part of `time.running` without a CPU, if that was sampled.
  Index longest = none;                    ///< The row of the operation with the `maximum`.
};

/// It reads like a constant `std::vector<KindFigures>`, except that it gives each row by value. A tag can
/// split a kind into as many as it has operations, so the rows are kept packed.
class KindTable {
 public:
  using value_type = KindFigures;
  using const_iterator = RowIterator<KindTable, KindFigures>;

  std::size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }
  KindFigures operator[](std::size_t index) const;
  /// Throws `std::out_of_range` if there is no such row.
  KindFigures at(std::size_t index) const;
  KindFigures front() const { return (*this)[0]; }
  KindFigures back() const { return (*this)[size() - 1]; }
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, static_cast<std::ptrdiff_t>(size())}; }

  void push_back(const KindFigures& figures);

 private:
  /// A sum is the bits of its `double`, and an absent time is `never`.
  struct Row {
    Index kind, source, longest;
    OperationKind type;
    std::uint64_t name_end, buckets_end, count, failed;
    std::uint64_t total, waiting, queued, running, blocked, device_time, off_cpu;
    std::uint8_t has_off_cpu;
    Timestamp median, p99, maximum, running_median, running_p99, waiting_median, queued_median;
  };
  struct Bucket {
    Timestamp from, to;
    std::uint64_t count;
  };

  PackedRows<Row, &Row::kind, &Row::source, &Row::longest, &Row::type, &Row::name_end, &Row::buckets_end,
             &Row::count, &Row::failed, &Row::total, &Row::waiting, &Row::queued, &Row::running,
             &Row::blocked, &Row::device_time, &Row::off_cpu, &Row::has_off_cpu, &Row::median, &Row::p99,
             &Row::maximum, &Row::running_median, &Row::running_p99, &Row::waiting_median,
             &Row::queued_median>
      rows_;
  // Each row's part of these two follows that of the row before.
  std::string names_;
  PackedRows<Bucket, &Bucket::from, &Bucket::to, &Bucket::count> buckets_;
  std::vector<std::string> sources_;
  std::map<std::string, Index> source_numbers_;
};

}  // namespace debrief::analysis

#pragma GCC visibility pop
