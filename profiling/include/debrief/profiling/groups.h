/// @file
/// Named groups of regions and task kinds, which are switched on and off together. They belong to the
/// process, and any thread may make any of these calls.
///
///     DEBRIEF_REGION("read", "io");      // A region in the group "io".
///     ProfileGroup("io").enable(false);  // Its later calls are not measured.
#pragma once

#include <string_view>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
struct GroupState;
}

/// A handle that lasts as long as the process. TAU's groups are predefined, and all but `message` begin
/// enabled.
class ProfileGroup {
 public:
  /// Finds the group, or defines it. Letter case and a leading "TAU_" do not matter. A name that is too
  /// long, or has more than letters, digits, `_`, `-` and `.`, is changed to a valid one, and both spellings
  /// find the group. Groups past the limit are all one, "(others)". Throws `UsageError` for "", "all" and
  /// "none".
  explicit ProfileGroup(std::string_view name);

  /// In lower case.
  std::string_view name() const;
  bool is_enabled() const;
  /// A region that is open stays as it began, measured or not.
  void enable(bool is_enabled = true) const;
  /// Adds the operations of that name. While all of a kind's groups are disabled, standing requests and the
  /// recorder pass it over. A kind past the limit is left out.
  void add_task_kind(std::string_view task_name) const;

  bool operator==(const ProfileGroup&) const = default;

  /// In order of name.
  static std::vector<ProfileGroup> all();
  /// Disables every group, also those that are defined later.
  static void reset() { select("none"); }
  /// Enables just the groups in a list such as "io+field", which may also say "all" or "none". Throws
  /// `UsageError`, with the valid names, if one is unknown.
  static void select(std::string_view list);

 private:
  detail::GroupState* state_;
};

}  // namespace debrief

#pragma GCC visibility pop
