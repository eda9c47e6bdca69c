#include <debrief/profiling/host/responses.h>
#include <debrief/profiling/host/text.h>
#include <debrief/profiling/mailbox.h>
#include <debrief/profiling/mutex.h>
#include <fmt/format.h>

#include "learning/histogram.h"

namespace debrief {
namespace detail {

class StatisticsCore final : public ResponseSink {
 public:
  explicit StatisticsCore(StatisticsOptions options)
      : options_(std::move(options)), slice_length_(options_.window.count() / slices_in_window) {}

  void deliver(const ProfilingRequest& /*request*/, ByteSpan response) override {
    add(hosting::view_own_response(response));
  }

  void add(const ProfilingResponse& response) {
    if_memory_allows([&] {
      if (const auto timeline = response.get<ProfilingMeasurements::OperationTimeline>())
        add(response, *timeline);
    });
  }

  StatisticsSnapshot snapshot(Timestamp now, bool is_recent) const {
    const std::int64_t newest = slice_of(now);
    const std::int64_t oldest = newest - slices_in_window;
    const MutexLock lock(mutex_);
    StatisticsSnapshot snapshot{
        std::min(is_recent ? std::max<Timestamp>(start_, oldest * slice_length_) : start_, now), now};
    for (const auto& [key, kind] : kinds_) {
      KindStatistics figures{key.first, key.second};
      if (!is_recent) kind.whole.add_to(figures);
      for (const auto& [number, tally] : kind.slices) {
        if (is_recent && number >= oldest && number <= newest) tally.add_to(figures);
      }
      figures.rate = 1e9 * static_cast<double>(figures.count) /
                     std::max(static_cast<double>(now) - static_cast<double>(snapshot.from), 1.0);
      if (figures.count != 0) snapshot.kinds.push_back(std::move(figures));
    }
    return snapshot;
  }

 private:
  static constexpr std::int64_t slices_in_window = 10;
  using Key = std::pair<std::string, std::optional<std::string>>;

  struct Observation {
    bool has_failed;
    std::optional<Duration> running;
    std::optional<Duration> queueing;
  };

  struct Tally {
    void add(const Observation& seen) {
      ++count;
      failures += seen.has_failed ? 1 : 0;
      if (seen.running) running.add(*seen.running);
      if (seen.queueing) queueing.add(*seen.queueing);
    }
    void add_to(KindStatistics& figures) const {
      figures.count += count;
      figures.failures += failures;
      running.add_to(figures.running);
      queueing.add_to(figures.queueing);
    }

    std::uint64_t count = 0;
    std::uint64_t failures = 0;
    DurationHistogram running;
    DurationHistogram queueing;
  };

  struct Kind {
    Tally whole;
    std::map<std::int64_t, Tally> slices;  // The latest, by their numbers.
  };

  std::int64_t slice_of(Timestamp time) const {
    return time / slice_length_ - (time % slice_length_ < 0 ? 1 : 0);
  }

  Key key_of(const ProfilingResponse& response) const {
    using namespace ProfilingMeasurements;
    const std::optional<OperationIdentity> identity = response.get<OperationIdentity>();
    Key key(identity ? hosting::kept_name(identity->name, limits::region_name_length) : "(unnamed)",
            std::nullopt);
    const std::optional<OperationTags> tags =
        options_.by_tag.empty() ? std::nullopt : response.get<OperationTags>();
    if (tags && tags->size && options_.by_tag == "size") {
      key.second = fmt::to_string(*tags->size);
    } else if (const OperationTags::Value* value = tags ? tags->find(options_.by_tag) : nullptr) {
      key.second = std::visit([](const auto& each) { return fmt::format("{}", each); }, *value);
    }
    return key;
  }

  void add(const ProfilingResponse& response, const ProfilingMeasurements::OperationTimeline& timeline) {
    const auto status = response.get<ProfilingMeasurements::OperationStatus>();
    const std::optional<Duration> running = response.running_time();
    const Observation seen{status ? !status->succeeded() : !timeline.run_time(),
                           running ? running : timeline.run_time(), timeline.queue_delay()};
    const Timestamp end = timeline.complete_time != INVALID_TIMESTAMP ? timeline.complete_time : Clock::now();
    Key key = key_of(response);
    const MutexLock lock(mutex_);
    if (kinds_.size() >= options_.most_kinds && !kinds_.contains(key)) key = {"(other kinds)", std::nullopt};
    Kind& kind = kinds_[std::move(key)];
    start_ = std::min(start_, end);
    kind.whole.add(seen);
    kind.slices[slice_of(end)].add(seen);
    // One more than a window has, as another node's clock may be a little ahead.
    if (std::ssize(kind.slices) > slices_in_window + 2) kind.slices.erase(kind.slices.begin());
  }

  const StatisticsOptions options_;
  const Timestamp slice_length_;
  mutable Mutex mutex_;
  Timestamp start_ DEBRIEF_GUARDED_BY(mutex_) = Clock::now();
  std::map<Key, Kind> kinds_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace detail

LiveStatistics::LiveStatistics(StatisticsOptions options) {
  if (options.window < std::chrono::milliseconds(1) || options.window > std::chrono::years(1))
    throw UsageError("the window of live statistics must be from a millisecond to a year");
  core_ = std::make_shared<detail::StatisticsCore>(std::move(options));
}

LiveStatistics::~LiveStatistics() = default;

ProfilingRequest LiveStatistics::request() {
  using namespace ProfilingMeasurements;
  return Mailbox::request()
      .add_measurement<OperationIdentity, OperationStatus, OperationTimeline, OperationEventWaits,
                       OperationTags>();
}

ProfilingRequestSet LiveStatistics::requests() {
  ProfilingRequestSet set;
  set.add_request(request());
  return set;
}

LiveStatistics::operator SinkRef() const { return core_; }

void LiveStatistics::add(const ProfilingResponse& response) { core_->add(response); }

StatisticsSnapshot LiveStatistics::whole(Timestamp now) const { return core_->snapshot(now, false); }

StatisticsSnapshot LiveStatistics::recent(Timestamp now) const { return core_->snapshot(now, true); }

}  // namespace debrief
