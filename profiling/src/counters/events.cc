#include "counters/events.h"

#include <debrief/profiling/counters.h>
#include <debrief/profiling/request.h>
#include <debrief/profiling/shortfalls.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <mutex>

#include "counters/papi.h"
#include "internal_names.h"
#include "measurements/for_each.h"
#include "process_state.h"

namespace debrief {
namespace detail {
namespace {

using namespace std::string_view_literals;

// Linux's "cache-misses" is not here for the third level, since on AMD's processors it means the second.
constexpr auto generic_events = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"PAPI_TOT_INS", "perf::INSTRUCTIONS"},
    {"PAPI_TOT_CYC", "perf::CYCLES"},
    {"PAPI_REF_CYC", "perf::REF-CYCLES"},
    {"PAPI_BR_INS", "perf::BRANCHES"},
    {"PAPI_BR_MSP", "perf::BRANCH-MISSES"},
    {"PAPI_L1_ICA", "perf::L1-ICACHE-LOADS"},
    {"PAPI_L1_ICM", "perf::L1-ICACHE-LOAD-MISSES"},
    {"PAPI_L1_DCA", "perf::L1-DCACHE-LOADS"},
    {"PAPI_L1_DCM", "perf::L1-DCACHE-LOAD-MISSES"},
    {"PAPI_L3_TCA", "perf::LLC-LOADS"},
    {"PAPI_L3_TCM", "perf::LLC-LOAD-MISSES"},
    {"PAPI_TLB_IM", "perf::ITLB-LOAD-MISSES"},
    {"PAPI_TLB_DM", "perf::DTLB-LOAD-MISSES"},
});

std::string in_capitals(std::string_view name) {
  std::string capitals(name);
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return capitals;
}

std::string as_one_word(std::string_view text) {
  std::string word;
  while (!text.empty()) {
    const bool is_loads_and_stores = text.starts_with("L/S");
    if (is_loads_and_stores) {
      word += "Loads_Stores";
    } else if (text[0] == '/' || text[0] == ' ') {
      word.append(word.ends_with('_') ? "" : "_").append(text[0] == '/' ? "per_" : "");
    } else {
      word += text[0];
    }
    text.remove_prefix(is_loads_and_stores ? 3 : 1);
  }
  return word;
}

/// What to count in place of `event`, if anything.
std::string substitute_for(const KnownEvent& event, std::string_view capitals) {
  if (is_counted(event.status)) {
    // These happen only in the kernel, so in user mode they would always be zero.
    const bool is_kernels =
        event.description.starts_with("PERF_COUNT_SW_") &&
        (event.description.ends_with("_SWITCHES") || event.description.ends_with("_MIGRATIONS"));
    return is_kernels && capitals.find(":K") == std::string_view::npos ? event.name + ":k=1" : "";
  }
  const auto* generic =
      std::ranges::find(generic_events, capitals, [](const auto& pair) { return pair.first; });
  return generic != generic_events.end() ? std::string(generic->second) : "";
}

KnownEvent look_up(std::string_view name) {
  const std::string capitals = in_capitals(name);
  const auto has = [&](std::string_view modifier) { return capitals.find(modifier) != std::string::npos; };
  KnownEvent event;
  if (has(":CPU=")) {
    event.status = CountStatus::NOT_PER_THREAD;
  } else if (has(":PERIOD=") || has(":FREQ=") || has(":K:") || capitals.ends_with(":K")) {
    // Sampling's signal would end the process. PAPI accepts a bare ":k", and then counts user mode.
    event.status = CountStatus::NO_SUCH_EVENT;
  } else {
    // PAPI takes native names in any case, but presets only in capitals.
    event = try_event(capitals.starts_with("PAPI_") ? capitals : std::string(name));
  }
  if (const std::string other = substitute_for(event, capitals); !other.empty()) {
    const KnownEvent stand_in = try_event(other);
    if (stand_in.status != CountStatus::NO_SUCH_EVENT) {
      event.counted_as = other;
      event.code = stand_in.code;
      event.status = stand_in.status;
    }
  }
  event.name = name;
  event.label = as_one_word(event.label.empty() ? event.name : event.label);
  return event;
}

/// Stands in for an event that there is no room for. Its texts are too short to allocate.
struct DroppedEvent : KnownEvent {
  DroppedEvent() {
    name = counted_as = label = "(dropped)";
    status = CountStatus::DROPPED;
  }
};

/// Its members are used under `process_locks.counter_events`.
struct EventTables {
  std::map<std::string, KnownEvent, std::less<>> known;
  std::map<std::vector<std::string>, std::uint32_t> list_numbers;
};

constexpr std::uint32_t dropped_list = limits::event_lists + 1;
// An entry is written before its number is handed out, and never again.
constinit std::array<const std::vector<std::string>*, limits::event_lists> event_lists{};

/// Null if there is no room.
const KnownEvent* find_in_process(std::string_view whole_name) {
  if (whole_name == process_singleton<DroppedEvent>().name) return nullptr;
  const std::string name = clip_name(whole_name, limits::event_name_length);
  const MutexLock lock(process_locks.counter_events);
  auto& known = process_singleton<EventTables>().known;
  if (const auto found = known.find(name); found != known.end()) return &found->second;
  if (known.size() < limits::event_names) return &known.emplace(name, look_up(name)).first->second;
  count_shortfall(Shortfall::COUNTER_EVENTS);
  return nullptr;
}

/// Appends the names in `list` that `names` lacks, until it has `most`.
void add_event_names(std::string_view list, std::vector<std::string>& names, std::size_t most) {
  constexpr std::string_view separators = ",; \t\r\n\"'\0"sv;
  for (std::size_t first = 0;
       (first = list.find_first_not_of(separators, first)) != std::string_view::npos;) {
    const std::string_view word = list.substr(first, list.find_first_of(separators, first) - first);
    first += word.size();
    std::string name = clip_name(word, limits::event_name_length);
    if (std::ranges::find(names, name) != names.end()) continue;
    if (names.size() < most) {
      names.push_back(std::move(name));
    } else {
      count_shortfall(Shortfall::COUNTER_EVENTS);
    }
  }
}

/// None if there is no room.
std::optional<std::uint32_t> number_event_list(std::vector<std::string> names) {
  if (names.empty()) return 0;
  const MutexLock lock(process_locks.counter_events);
  auto& numbers = process_singleton<EventTables>().list_numbers;
  if (const auto found = numbers.find(names); found != numbers.end()) return found->second;
  if (numbers.size() == limits::event_lists) {
    count_shortfall(Shortfall::COUNTER_EVENTS);
    return std::nullopt;
  }
  const auto& [list, number] = *numbers.emplace(std::move(names), numbers.size() + 1).first;
  event_lists[number - 1] = &list;
  return number;
}

}  // namespace

std::uint32_t extend_event_list(std::uint32_t number, std::string_view events) {
  std::optional<std::uint32_t> extended;
  if_memory_allows([&] {
    std::vector<std::string> names;
    if (number != 0) names.assign(event_list(number).begin(), event_list(number).end());
    add_event_names(events, names, limits::counter_events);
    extended = number_event_list(std::move(names));
  });
  return extended.value_or(number != 0 ? number : dropped_list);
}

std::span<const std::string> event_list(std::uint32_t number) {
  if (number == dropped_list) return {&process_singleton<DroppedEvent>().name, 1};
  return *event_lists[number - 1];
}

std::vector<Counter> counters_for(std::string_view events, std::size_t most) {
  std::vector<Counter> counters;
  if_memory_allows([&] {
    std::vector<std::string> names;
    add_event_names(events, names, std::min(most, limits::counter_events));
    counters.reserve(names.size());
    for (const std::string& name : names) counters.push_back({&find_counter_event(name)});
  });
  return counters;
}

std::string_view default_counter_events() {
  const char* list = std::getenv("DEBRIEF_PAPI_EVENTS");
  return list != nullptr ? list : "";
}

const CounterEvent& counter_event_of(int papi_code) {
  const CounterEvent* event = &process_singleton<DroppedEvent>();
  if_memory_allows([&] {
    const std::string name = event_name(papi_code);
    event = &find_counter_event(name.empty() ? fmt::format("{:#x}", static_cast<unsigned>(papi_code)) : name);
  });
  return *event;
}

}  // namespace detail

const CounterEvent& find_counter_event(std::string_view name) {
  // Each task looks its events up, so this cache answers without a lock. Events are never freed.
  constexpr std::size_t remembered = 256;
  static constinit std::array<std::atomic<const CounterEvent*>, remembered> recent{};
  std::atomic<const CounterEvent*>& slot = recent[std::hash<std::string_view>()(name) % remembered];
  const CounterEvent* event = slot.load(std::memory_order_acquire);
  if (event != nullptr && event->name == name) return *event;
  event = nullptr;
  detail::if_memory_allows([&] { event = detail::find_in_process(name); });
  if (event == nullptr) return detail::process_singleton<detail::DroppedEvent>();
  slot.store(event, std::memory_order_release);
  return *event;
}

std::vector<CounterEvent> counter_events_of(ProfilingMeasurementID id) {
  std::vector<CounterEvent> events;
  detail::for_each_measurement([&]<class T>(std::type_identity<T>) {
    if constexpr (detail::CounterStruct<T>) {
      if (id != T::ID) return;
      for (const auto& field : detail::counter_fields<T>())
        events.push_back(find_counter_event(field.preset));
    }
  });
  return events;
}

}  // namespace debrief
