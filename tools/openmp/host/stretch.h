// Measuring one operation, and settling its requests.
#pragma once

#include <debrief/profiling/host/body_probe.h>
#include <debrief/profiling/host/running_note.h>
#include <debrief/profiling/host/threads.h>

#include "host/session.h"
#include "host/task.h"

namespace debrief::openmp {

/// The part of a task that runs on one thread with no barrier in it, which is one operation. Its thread uses
/// it for one task after another: `prepare`, `start`, `stop` and `settle`.
class Stretch final : private ResponseSink {
 public:
  struct Facts {
    const Site* site;
    EventId id;
    Origin origin;
    bool is_selected;                    ///< For the recording.
    const Subscriptions* subscriptions;  ///< Null for none. They must last until it is settled.
    /// For a thread's share of a region: the region, at which the call paths of all its shares begin.
    const Site* region = nullptr;
  };
  /// Who hears of its end.
  enum Audience : std::uint8_t { NOBODY, RECORDER, ALL };

  explicit Stretch(Session& session) : session_(session), collection_(*this) {}

  /// Throws `std::bad_alloc`.
  void prepare(const Facts& facts, bool needs_probe);
  void start(ProcessorId lane, Timestamp now);
  /// Returns the time.
  Timestamp stop();
  /// Like `stop`, but the regions that are open go on in the next stretch, or else end at `end_regions`.
  Timestamp stop_for_barrier();
  void end_regions();
  /// `end_time` is that of a stretch that has started.
  void settle(Timestamp end_time, Audience audience);
  /// For one that is prepared and not started: settles it with no measurement of a body. With no
  /// `start_time`, it is cancelled.
  void settle_unmeasured(Timestamp start_time, Timestamp end_time);

  /// For one that turns out to be the runtime's own work: it is recorded as `site`, and the program's
  /// requests are suppressed.
  void disown(const Site& site);

  /// False if another host's operation is running inside it.
  bool is_innermost() const { return !probe_ || hosting::BodyProbe::current() == &*probe_; }
  void pause(Timestamp now, bool is_blocked);
  void resume(Timestamp now);
  /// Null unless it is measured.
  hosting::BodyProbe* probe() { return probe_ ? &*probe_ : nullptr; }
  Timestamp start_time() const { return start_time_; }

 private:
  struct Pause {
    explicit Pause(const hosting::BodyProbe& probe) : regions(probe) {}

    hosting::SuspendedRegions regions;
    std::optional<hosting::SuspendedCounters> counters;
  };

  void take_requests(const Facts& facts);
  void send(const hosting::Ending& ending, const Explainer& explain);
  /// Null for the recorder's request.
  const Subscription* subscription_of(const ProfilingRequest& request) const;
  template <class Call>
  void pass_to_program(const ProfilingRequest& request, Call call);

  void deliver(const ProfilingRequest& request, ByteSpan response) override;
  void suppress(const ProfilingRequest& request) override;
  void drop(const ProfilingRequest& request) override;

  Session& session_;
  Facts facts_{};
  hosting::OperationRecord record_;
  const ProfilingRequest* recorder_request_ = nullptr;  // Among the record's requests.
  bool has_only_recorder_ = false;
  Audience audience_ = NOBODY;
  ProcessorId lane_;
  Timestamp start_time_ = INVALID_TIMESTAMP;
  ProfilingMeasurementCollection collection_;
  std::optional<hosting::BodyProbe> probe_;
  std::optional<Pause> pause_;
  std::optional<hosting::RunningNote> note_;
  bool is_blocked_ = false;
  bool is_disowned_ = false;
};

}  // namespace debrief::openmp
