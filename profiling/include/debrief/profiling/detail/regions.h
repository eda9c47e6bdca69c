// What the inline calls of regions.h come down to.
#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/errors.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#pragma GCC visibility push(default)

namespace debrief::detail {

/// There is one for each name, and it is never destroyed.
struct RegionName {
  std::atomic<bool> is_enabled{false};
  std::string_view text;
};

/// Without room for the name, the result is a stand-in whose calls are dropped.
const RegionName& find_region(std::string_view name, std::string_view groups);

extern constinit std::array<std::atomic<const RegionName*>, limits::region_codes> regions_by_code;
const RegionName& find_unnamed_region(int code);
inline const RegionName& find_region(int code) {
  const auto place = static_cast<std::size_t>(code);
  const RegionName* region =
      place < regions_by_code.size() ? regions_by_code[place].load(std::memory_order_acquire) : nullptr;
  return region != nullptr ? *region : find_unnamed_region(code);
}

/// The thread's innermost call, if that is not measured and nothing has needed it on the stack of calls yet.
extern constinit thread_local const RegionName* skipped_region;
/// The open calls for which the stack of calls had no memory. A call that begins inside one of them is
/// counted here too.
extern constinit thread_local std::uint32_t unstacked_calls;
void stack_skipped_region();
void end_stacked_region(const RegionName& region);

void begin_region(const RegionName& region);
/// Begins a call that is not measured, so that its end finds it whatever has been enabled since.
inline void skip_region(const RegionName& region) {
  if (skipped_region != nullptr) stack_skipped_region();
  skipped_region = &region;
}
inline void end_region(const RegionName& region) {
  if (skipped_region != &region) return end_stacked_region(region);
  skipped_region = nullptr;
}
void mark_region(const RegionName& region);
void sample_region(const RegionName& region, double value);
void log_region(const RegionName& region, Timestamp start, Timestamp end);

enum class MessageKind { SEND, RECEIVE, RUNTIME_SEND, RUNTIME_RECEIVE };
void trace_message(MessageKind kind, int tag, int peer, std::size_t bytes);

template <class Site>
inline const bool is_defined_at_start = (Site::region(), true);

/// The static variable serves a use that comes before the definition at start-up.
template <class Site>
auto region_at() {
  static_cast<void>(is_defined_at_start<Site>);
  static const auto region = Site::region();
  return region;
}

}  // namespace debrief::detail

#define DEBRIEF_DETAIL_PASTE(first, second) first##second
#define DEBRIEF_DETAIL_JOIN(first, second) DEBRIEF_DETAIL_PASTE(first, second)
#define DEBRIEF_DETAIL_REGION(variable, ...)                                        \
  struct DEBRIEF_DETAIL_JOIN(variable, _site) {                                     \
    static ::debrief::Region region() { return ::debrief::Region("" __VA_ARGS__); } \
  };                                                                                \
  const ::debrief::ScopedRegion variable(::debrief::detail::region_at<DEBRIEF_DETAIL_JOIN(variable, _site)>())

#pragma GCC visibility pop
