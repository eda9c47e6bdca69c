/// @file
/// Timers, point events and samples inside a program. They need no runtime, and work on any thread. Defining
/// `DEBRIEF_NO_REGIONS` compiles them out of a source file.
///
///     void solve() {
///       DEBRIEF_REGION("solve");  // Times the rest of the scope.
///       static const Region residual("residual");
///       residual.sample(iterate());
///     }
#pragma once

#include <debrief/profiling/detail/regions.h>
#include <debrief/profiling/groups.h>
#include <debrief/profiling/ids.h>
#include <debrief/profiling/measurements/regions.h>

#include <span>

#pragma GCC visibility push(default)

namespace debrief {

#ifdef DEBRIEF_NO_REGIONS
inline namespace without_regions {
inline constexpr bool has_regions = false;
#else
inline namespace with_regions {
inline constexpr bool has_regions = true;
#endif

/// A name under which things are measured. The handle lasts as long as the process. Making one by name takes
/// a lock, so keep it; making one by code does not.
class Region {
 public:
  /// Also adds it to `groups`, a list such as "io+field", and defines those that are new. It is enabled while
  /// any of its groups is; with none, it is in "default". A long name is clipped, and the calls of a region
  /// past `limits::region_names` are dropped.
  explicit Region(std::string_view name, std::string_view groups = {}) {
    if constexpr (has_regions) name_ = &detail::find_region(name, groups);
  }
  /// A code that `name_region_codes` has not named is called "code N".
  explicit Region(int code) {
    if constexpr (has_regions) name_ = &detail::find_region(code);
  }

  bool is_enabled() const { return has_regions && name_->is_enabled.load(std::memory_order_relaxed); }

  /// Call `end` in the same task, or outside tasks on the same thread.
  void begin() const {
    if constexpr (has_regions) is_enabled() ? detail::begin_region(*name_) : detail::skip_region(*name_);
  }
  /// Ends any region inside it that is still open too. If it is not open itself, that is reported and
  /// counted.
  void end() const {
    if constexpr (has_regions) detail::end_region(*name_);
  }

  /// A point event.
  void mark() const {
    if (is_enabled()) detail::mark_region(*name_);
  }
  void sample(double value) const {
    if (is_enabled()) detail::sample_region(*name_, value);
  }
  /// A call that has been timed in some other way, by `Clock`.
  void log(Timestamp start, Timestamp end) const {
    if (is_enabled()) detail::log_region(*name_, start, end);
  }

  /// Null unless it is enabled.
  const detail::RegionName* if_enabled() const { return is_enabled() ? name_ : nullptr; }

 private:
  const detail::RegionName* name_ = nullptr;
};

/// A call of a region, from construction to destruction.
class [[nodiscard]] ScopedRegion {
 public:
  explicit ScopedRegion(Region region) : name_(region.if_enabled()) {
    if (name_ != nullptr) detail::begin_region(*name_);
  }
  explicit ScopedRegion(std::string_view name, std::string_view groups = {})
      : ScopedRegion(Region(name, groups)) {}
  explicit ScopedRegion(int code) : ScopedRegion(Region(code)) {}
  ScopedRegion(const ScopedRegion&) = delete;
  ScopedRegion& operator=(const ScopedRegion&) = delete;
  ~ScopedRegion() {
    if (name_ != nullptr) detail::end_region(*name_);
  }

 private:
  const detail::RegionName* const name_;
};

/// Notes a message to or from the node `peer`, if the group "message" is enabled.
inline void trace_send(int tag, int peer, std::size_t bytes) {
  if constexpr (has_regions) detail::trace_message(detail::MessageKind::SEND, tag, peer, bytes);
}
inline void trace_receive(int tag, int peer, std::size_t bytes) {
  if constexpr (has_regions) detail::trace_message(detail::MessageKind::RECEIVE, tag, peer, bytes);
}

}  // namespace with_regions

struct RegionCode {
  int code;
  std::string_view name;
  std::string_view groups{};
  int count = 1;  ///< If more, it names that many codes from `code` on: "name 0", "name 1" and so on.
};

/// Adds to the process's one table. Throws `UsageError` for a code that has another name already, and for a
/// count below 1; the entries before that one stay. A code outside `limits::region_codes` stays unnamed.
void name_region_codes(std::span<const RegionCode> table);
inline void name_region_codes(std::initializer_list<RegionCode> table) {
  name_region_codes(std::span(table));
}

struct ThreadProfile : RegionProfile {
  std::uint32_t thread = 0;  ///< Threads are numbered as they first use a region.
  ProcessorId processor{};   ///< If the thread is a runtime's processor or a host's lane.
};

/// The figures of each thread of the process that has any, alive or not. A call that is open counts up to
/// now if it is the caller's, and otherwise once it ends.
std::vector<ThreadProfile> thread_profiles();
/// Sets those figures back to zero.
void reset_thread_profiles();

}  // namespace debrief

/// Times the rest of the scope: `DEBRIEF_REGION("solve")`, or `DEBRIEF_REGION("read", "io")`. Both are string
/// literals. Its groups are defined before `main`, in time to be selected.
#ifdef DEBRIEF_NO_REGIONS
#define DEBRIEF_REGION(...) static_assert(true)
#else
#define DEBRIEF_REGION(...) \
  DEBRIEF_DETAIL_REGION(DEBRIEF_DETAIL_JOIN(debrief_region_, __COUNTER__), __VA_ARGS__)
#endif

#pragma GCC visibility pop
