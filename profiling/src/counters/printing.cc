// The text forms of counts. They are for people, and may change.
#include <debrief/profiling/counters.h>
#include <fmt/format.h>

#include "counters/count_text.h"
#include "internal_names.h"

namespace debrief {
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
}  // namespace debrief
