// The text forms of counts. They are for people, and may change.
#include <debrief/profiling/counters.h>
#include <fmt/format.h>

#include "counters/events.h"
#include "internal_names.h"

namespace debrief {
namespace {

template <class Number>
std::string count_text(std::optional<Number> value, CountStatus status, std::string_view unit = {}) {
  if (!value)
    return fmt::format("not counted ({})", is_counted(status) ? "no time passed" : detail::describe(status));
  return fmt::format("{}{}{}{}", *value, unit.empty() ? "" : " ", unit,
                     status == CountStatus::ESTIMATE ? " (estimate)" : "");
}

template <class T>
std::ostream& print_fields(std::ostream& out, const T& counters) {
  std::string_view separator;
  for (const auto& field : detail::counter_fields<T>()) {
    const long long value = counters.*field.value;
    out << std::exchange(separator, ", ") << field.label << ' '
        << count_text(value < 0 ? std::nullopt : std::optional(value), counters.status.*field.status);
  }
  return out;
}

}  // namespace

namespace detail {

std::string_view describe(CountStatus status) {
  constexpr auto sentences = std::to_array<std::string_view>({
      "nothing has been measured",
      "exact",
      "an estimate, as it took turns with other events",
      "no such event: papi_avail and papi_native_avail list them",
      "this processor does not have the event",
      "no hardware counters: this machine, perhaps a virtual one, offers none",
      "not permitted: see /proc/sys/kernel/perf_event_paranoid, or the container's policy on perf_event_open",
      "too many events at once, for the hardware or for the file descriptors",
      "the event is not counted for each thread",
      "the program runs a PAPI event set of its own on this thread",
      "the installed PAPI does not know this processor; a newer one may",
      "this kernel has no perf events",
      "this build of Debrief has no PAPI",
      "PAPI failed",
      "for some of the time the thread ran on a kind of core that does not count the event",
      "dropped, as the profiler had no memory for it or no room in its tables",
  });
  static_assert(sentences.size() == static_cast<std::size_t>(CountStatus::DROPPED) + 1);
  const auto position = static_cast<std::size_t>(status);
  return position < sentences.size() ? sentences[position] : "a status of a later release";
}

std::ostream& print_counters(std::ostream& out, std::span<const Counter> counters) {
  std::string_view separator;
  for (const Counter& counter : counters) {
    out << std::exchange(separator, ", ") << counter.event->label << ' '
        << count_text(counter.total.get(), counter.total.status, counter.event->unit);
  }
  return out;
}

std::ostream& print_rates(std::ostream& out, std::span<const Counter> counters, double time,
                          std::string_view unit) {
  std::string_view separator;
  for (const Counter& counter : counters) {
    std::optional<std::string> rate;
    if (counter.total.get() && time > 0)
      rate = fmt::format("{:.4g}", static_cast<double>(counter.total.value) / time);
    const std::string& own_unit = counter.event->unit;
    out << std::exchange(separator, ", ") << counter.event->label << ' '
        << count_text(rate, counter.total.status,
                      fmt::format("{}{}per {}", own_unit, own_unit.empty() ? "" : " ", unit));
  }
  return out;
}

}  // namespace detail

std::ostream& operator<<(std::ostream& out, CountStatus status) { return out << detail::describe(status); }

namespace ProfilingMeasurements {

template <ProfilingMeasurementID Level>
std::ostream& operator<<(std::ostream& out, const CachePerfCounters<Level>& counters) {
  return print_fields(out, counters);
}
template std::ostream& operator<<(std::ostream&, const L1ICachePerfCounters&);
template std::ostream& operator<<(std::ostream&, const L1DCachePerfCounters&);
template std::ostream& operator<<(std::ostream&, const L2CachePerfCounters&);
template std::ostream& operator<<(std::ostream&, const L3CachePerfCounters&);

std::ostream& operator<<(std::ostream& out, const IPCPerfCounters& counters) {
  return print_fields(out, counters);
}

std::ostream& operator<<(std::ostream& out, const TLBPerfCounters& counters) {
  return print_fields(out, counters);
}

std::ostream& operator<<(std::ostream& out, const BranchPredictionPerfCounters& counters) {
  return print_fields(out, counters);
}

std::ostream& operator<<(std::ostream& out, const OperationCounters& counters) {
  out << counters.counts.size() << (counters.counts.size() == 1 ? " event" : " events");
  for (const OperationCounters::Count& count : counters.counts)
    out << "\n  " << detail::in_quotes(count.event) << ": " << count_text(count.value, count.status);
  return out;
}

}  // namespace ProfilingMeasurements
}  // namespace debrief
