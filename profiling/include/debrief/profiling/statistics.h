/// @file
/// Counts and times of each kind of operation, while the program runs. docs/statistics.md has the guide.
///
///     LiveStatistics statistics;
///     runtime.feed(statistics);
///     ...
///     for (const KindStatistics& kind : statistics.recent().kinds)
///       use(kind.name, kind.rate, kind.running.quantile(0.99));
#pragma once

#include <debrief/profiling/profiled.h>
#include <debrief/profiling/response.h>

#include <map>

namespace debrief::detail {
class DurationHistogram;
class StatisticsCore;
}  // namespace debrief::detail

#pragma GCC visibility push(default)

namespace debrief {

/// Some durations. A plain value.
class DurationDistribution {
 public:
  std::uint64_t count() const { return count_; }
  /// Exact. Like `quantile`, it is absent if there are no durations.
  std::optional<Duration> mean() const;
  /// By nearest rank, and within 1% for durations of up to a week; 0 and 1 give the extremes exactly. Throws
  /// `UsageError` unless `fraction` is from 0 to 1.
  std::optional<Duration> quantile(double fraction) const;
  void merge(const DurationDistribution& other);
  bool operator==(const DurationDistribution&) const = default;

 private:
  friend class detail::DurationHistogram;
  friend struct StatisticsSnapshot;

  std::uint64_t count_ = 0;
  double sum_ = 0;
  Duration least_ = Duration::max();
  Duration most_{};
  std::map<int, std::uint64_t> bins_;
};

struct KindStatistics {
  std::string name{};
  /// The value of the tag that splits the kinds, for operations that have it.
  std::optional<std::string> tag{};
  std::uint64_t count = 0;  ///< The operations that ended, with the failed ones.
  std::uint64_t failures = 0;
  double rate = 0;                  ///< Operations in a second.
  DurationDistribution running{};   ///< Without waits, of those that ran to their ends.
  DurationDistribution queueing{};  ///< From being ready to starting, of those that started.

  bool operator==(const KindStatistics&) const = default;
};

/// The operations that ended between two times. A plain value.
struct StatisticsSnapshot {
  /// Null if none of that kind ended.
  const KindStatistics* find(std::string_view name, std::optional<std::string_view> tag = {}) const;
  /// Adds the operations of another node, or of another object. Counts and rates add up.
  void merge(const StatisticsSnapshot& other);

  /// For sending it to another node.
  std::vector<std::byte> serialize() const;
  /// Throws `DecodeError` if `bytes` are not such a message.
  static StatisticsSnapshot deserialize(ByteSpan bytes);
  bool operator==(const StatisticsSnapshot&) const = default;

  Timestamp from = 0;
  Timestamp to = 0;
  std::vector<KindStatistics> kinds{};  ///< By name, and then by tag.
};

/// A table, with a line for each kind.
std::ostream& operator<<(std::ostream& out, const StatisticsSnapshot& snapshot);

struct StatisticsOptions {
  std::string by_tag{};  ///< The name of a tag, or "size". Each of its values gets a kind of its own.
  TimeLimit window = std::chrono::seconds(10);  ///< How far back `recent` looks.
  std::size_t most_kinds = 1024;                ///< Further ones share the name "(other kinds)".
};

/// Keeps histograms of the responses that it is given. Any thread may call any member. As a sink it may be
/// destroyed before its operations have ended.
class LiveStatistics {
 public:
  /// Throws `UsageError` unless the window is from a millisecond to a year.
  explicit LiveStatistics(StatisticsOptions options = {});
  LiveStatistics(const LiveStatistics&) = delete;
  LiveStatistics& operator=(const LiveStatistics&) = delete;
  ~LiveStatistics();

  /// Asks for all that it uses. `Runtime::feed` attaches it for you.
  static ProfilingRequest request();
  static ProfilingRequestSet requests();
  operator SinkRef() const;
  /// For a callback of your own. A response with no `OperationTimeline` is passed over.
  void add(const ProfilingResponse& response);

  /// Since it was made.
  StatisticsSnapshot whole(Timestamp now = Clock::now()) const;
  /// Of the last `StatisticsOptions::window`, and of up to a tenth of that before.
  StatisticsSnapshot recent(Timestamp now = Clock::now()) const;

 private:
  std::shared_ptr<detail::StatisticsCore> core_;
};

}  // namespace debrief

#pragma GCC visibility pop
