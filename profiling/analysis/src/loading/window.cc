#include "loading/window.h"

#include <debrief/analysis/text.h>

#include "helpers.h"
#include "loading/process_placer.h"

namespace debrief::analysis {

namespace {

/// The calendar time of a profile's zero, until its times are made to count from the first launch.
CalendarTime base_of(const Profile& profile) {
  return std::clamp(profile.processes.front().zero_time, CalendarTime(), CalendarTime(Duration(1LL << 62U)));
}

/// Finds what `count_from_start` would, without keeping the operations.
class RunExtent {
 public:
  explicit RunExtent(RecordingReader& reader, const LoadOptions& options) {
    reader.read({.response = [this](const ProfilingResponse& response) { add(response); },
                 .region = [this](const RegionEvent& event) { include(event.start, event.end); },
                 .process =
                     [&](const RecordedProcess& process) {
                       if (options.progress) options.progress(reader.fraction_read());
                       source_ = placer_.place(process);
                     },
                 .callback = [this](const RecordedCallback& call) { include(call.queued, call.end); }});
    for (const RecordedProcess& process : reader.processes()) {
      source_ = placer_.place(process);
      for (const RunningOperation& each : process.running.operations)
        include(each.create_time, std::max(process.running.time, process.last_time));
    }
  }

  bool is_empty() const { return last_ == never || first_ > last_; }
  CalendarTime first() const { return base_of(profile_) + Duration(first_); }
  CalendarTime last() const { return base_of(profile_) + Duration(last_); }

 private:
  void add(const ProfilingResponse& response) try {
    using namespace ProfilingMeasurements;
    const std::optional<OperationTimeline> times = response.get<OperationTimeline>();
    const OperationKind kind = response.get<OperationIdentity>().value_or(OperationIdentity()).kind;
    if (!times || kind == OperationKind::BARRIER_PHASE || kind == OperationKind::INSTANCE) return;
    const bool is_work = kind != OperationKind::SUBGRAPH && times->start_time != never;
    include(times->create_time != never ? times->create_time : times->start_time,
            is_work ? std::max(times->end_time, times->complete_time) : never);
  } catch (const DecodeError&) {  // The loader counts it.
  }

  void include(Timestamp from, Timestamp to) {
    if (source_.time(from) != never) first_ = std::min(first_, source_.time(from));
    last_ = std::max(last_, source_.time(to));
  }

  Profile profile_;
  ProcessPlacer placer_{profile_, {}};
  Source source_;
  Timestamp first_ = INT64_MAX;
  Timestamp last_ = never;
};

}  // namespace

LoadedWindow::LoadedWindow(const CalendarWindow& window, const Profile& profile)
    : start((window.start - base_of(profile)).count()),
      from((window.from - base_of(profile)).count()),
      to((window.to - base_of(profile)).count()),
      is_trimmed(window.is_trimmed),
      is_live(window.is_live) {}

std::optional<CalendarWindow> find_window(const std::string& path, const LoadOptions& options) {
  if (options.last && (options.from || options.to))
    throw UsageError("a window is given by its ends or as the last part, and not by both");
  const Duration asked_from = options.from.value_or(Duration());
  if (asked_from < Duration() || options.last.value_or(options.to.value_or(Duration::max())) <= asked_from)
    throw UsageError("a window must begin at zero or later, and end after it begins");

  RecordingReader reader(path);
  const RunExtent run(reader, options);
  const std::optional<CalendarTime> kept = reader.discarded_until();
  if (!kept && run.is_empty()) return std::nullopt;
  const CalendarTime start = kept ? *kept : run.first();
  const Duration length = run.is_empty() ? Duration() : std::max(run.last() - start, Duration());
  const Duration from = options.last ? length - std::min(*options.last, length) : asked_from;
  const Duration to = std::min(options.to.value_or(length), length);
  if (from != Duration() && from >= length) {
    throw UsageError(fmt::format("the window begins at {}, and {} lasts only {}", duration_text(from),
                                 kept ? "what is kept of the run" : "the run", duration_text(length)));
  }
  if (!kept && to - from == length) return std::nullopt;
  return CalendarWindow{start, start + from, start + to, kept.has_value()};
}

void cut_to_window(Profile& profile, const LoadedWindow& window) {
  profile.excerpt = {{window.from - window.start, window.to - window.start}, window.is_trimmed};
  for (Index row = 0; row < profile.operations.size(); ++row) {
    Operation whole = profile.operations[row];
    const bool ends_later = !window.counts(whole) || profile.find_unfinished(row) != nullptr;
    if (!ends_later && whole.create >= window.from) continue;
    for (Timestamp* time : {&whole.create, &whole.ready, &whole.start, &whole.end, &whole.complete}) {
      if (*time != never) *time -= window.from;
    }
    profile.cut_operations.push_back(
        {row, ends_later, whole, profile.running_time(row).value_or(Duration())});
  }
}

}  // namespace debrief::analysis
