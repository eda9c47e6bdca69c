#include "regions/names.h"

#include <debrief/profiling/detail/region_host.h>
#include <debrief/profiling/detail/text.h>
#include <debrief/profiling/errors.h>
#include <debrief/profiling/regions.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <mutex>
#include <set>
#include <shared_mutex>

namespace debrief {
namespace detail {

struct GroupState {
  std::atomic<bool> is_enabled{false};
  std::string name;
};

namespace {

constexpr std::string_view predefined =
    "default message pete viz assign io field layout sparse domainmap utility region particle meshes "
    "subfield communication descriptor_overhead fft aclmpl paws1 paws2 paws3 user user1 user2 user3 user4";

using Names = std::set<std::string, std::less<>>;

Names split_groups(std::string_view list) {
  std::vector<std::string> words;
  boost::split(words, boost::to_lower_copy(std::string(list), std::locale::classic()),
               boost::is_any_of("+,| \t\r\n"));
  Names names;
  for (std::string& word : words) {
    if (word.starts_with("tau_")) word.erase(0, 4);
    if (!word.empty()) names.insert(word == "mesh" ? "meshes" : word);  // TAU's flag takes that.
  }
  return names;
}

/// A region or a task kind.
struct Member : RegionName {
  std::set<const GroupState*> groups;
  std::string_view group_list = "default";
};
using Members = std::map<std::string, Member, std::less<>>;

constinit std::atomic<bool> is_any_kind_disabled{false};
constinit std::atomic<std::uint64_t> passed_over{0};

/// Its members need the lock.
class Registry {
 public:
  /// Never destroyed, since threads may use regions while the process exits.
  static Registry& get() {
    static Registry& registry = *new Registry;
    return registry;
  }

  GroupState& group(const std::string& name);
  Member& join(Members& members, std::string_view name, std::string_view list);
  /// With `is_strict`, a name that is not defined is refused, and otherwise kept for when it is.
  void select(std::string_view list, bool is_strict);
  void update_members();

  std::shared_mutex mutex;
  std::map<std::string, GroupState, std::less<>> groups;
  Members regions;
  Members kinds;
  std::set<int> named_codes;

 private:
  Registry();
  void update(Member& member) const;
  /// Empty if all of `names` are defined.
  std::string complaint_about(const Names& names) const;

  Names selected_{"all"};
  Names group_lists_;
};

Registry::Registry() {
  for (const std::string& name : split_groups(predefined)) group(name).is_enabled = name != "message";
  const char* list = std::getenv("DEBRIEF_PROFILE");
  if (list == nullptr || split_groups(list).empty()) return;
  select(list, false);  // The program has yet to define its own groups.
  static_cast<void>(std::atexit([] {
    const std::shared_lock lock(get().mutex);
    if (const std::string complaint = get().complaint_about(get().selected_); !complaint.empty())
      warn("DEBRIEF_PROFILE: " + complaint);
  }));
}

GroupState& Registry::group(const std::string& name) {
  if (const auto found = groups.find(name); found != groups.end()) return found->second;
  if (name.size() > limits::group_name_length) {
    throw LimitError(fmt::format("a group's name has at most {} characters, and this one has {}",
                                 limits::group_name_length, name.size()));
  }
  if (name.empty() || name == "all" || name == "none" ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.") != std::string::npos) {
    throw UsageError(fmt::format(
        "{} cannot name a group: use letters, digits, _, - and ., but not all or none", in_quotes(name)));
  }
  if (groups.size() == limits::profile_groups)
    throw LimitError(fmt::format("there can be at most {} profile groups", limits::profile_groups));
  GroupState& added = groups[name];
  added.name = name;
  added.is_enabled = selected_.contains("all") || selected_.contains(name);
  return added;
}

Member& Registry::join(Members& members, std::string_view name, std::string_view list) {
  auto found = members.find(name);
  if (name.size() > limits::region_name_length ||
      (found == members.end() && members.size() == limits::region_names)) {
    throw LimitError(fmt::format(
        "there can be at most {} regions and as many task kinds in groups, with names of {} bytes",
        limits::region_names, limits::region_name_length));
  }
  std::set<const GroupState*> joined;
  for (const std::string& each : split_groups(list)) joined.insert(&group(each));
  if (found == members.end()) {
    found = members.try_emplace(std::string(name)).first;
    found->second.text = name;
  }
  Member& member = found->second;
  if (!std::ranges::includes(member.groups, joined)) {
    member.groups.merge(joined);
    Names names;
    for (const GroupState* each : member.groups) names.insert(each->name);
    member.group_list = *group_lists_.insert(fmt::to_string(fmt::join(names, "+"))).first;
  }
  update(member);
  return member;
}

void Registry::update(Member& member) const {
  const auto is_enabled = [](const GroupState* each) { return each->is_enabled.load(); };
  member.is_enabled = member.groups.empty() ? is_enabled(&groups.at("default"))
                                            : std::ranges::any_of(member.groups, is_enabled);
}

void Registry::update_members() {
  for (auto& [name, region] : regions) update(region);
  for (auto& [name, kind] : kinds) update(kind);
  is_any_kind_disabled = std::ranges::any_of(kinds, [](const auto& kind) { return !kind.second.is_enabled; });
}

std::string Registry::complaint_about(const Names& names) const {
  for (const std::string& name : names) {
    if (name == "all" || name == "none" || groups.contains(name)) continue;
    std::string complaint = in_quotes(name) + " is not a profile group; choose from all, none";
    for (const auto& [valid, state] : groups) complaint += ", " + valid;
    return complaint + "; or define it before the groups are selected";
  }
  return {};
}

void Registry::select(std::string_view list, bool is_strict) {
  Names names = split_groups(list);
  if (names.empty())
    throw UsageError(in_quotes(list) + " names no profile group; to disable them all, say none");
  if (const std::string complaint = complaint_about(names); is_strict && !complaint.empty()) {
    std::erase_if(selected_, [&](const std::string& name) {
      return names.contains(name) && !complaint_about({name}).empty();
    });
    throw UsageError(complaint);  // So it needs no second report at the exit.
  }
  selected_ = std::move(names);
  for (auto& [name, state] : groups) state.is_enabled = selected_.contains("all") || selected_.contains(name);
  update_members();
}

}  // namespace

const RegionName& find_region(std::string_view name, std::string_view groups) {
  Registry& registry = Registry::get();
  {
    const std::shared_lock lock(registry.mutex);
    const auto found = registry.regions.find(name);
    if (found != registry.regions.end() && (groups.empty() || groups == found->second.group_list))
      return found->second;
  }
  const std::lock_guard lock(registry.mutex);
  return registry.join(registry.regions, name, groups);
}

constinit std::array<std::atomic<const RegionName*>, limits::region_codes> regions_by_code{};

const RegionName& find_unnamed_region(int code) {
  const auto place = static_cast<std::size_t>(code);
  const RegionName* named = nullptr;
  const RegionName& unnamed = find_region(fmt::format("code {}", code), {});
  return place >= regions_by_code.size() || regions_by_code[place].compare_exchange_strong(named, &unnamed)
             ? unnamed
             : *named;
}

std::string_view groups_of(const RegionName& region) {
  const std::shared_lock lock(Registry::get().mutex);
  return static_cast<const Member&>(region).group_list;
}

std::string_view groups_of_task_kind(std::string_view name) {
  Registry& registry = Registry::get();
  const std::shared_lock lock(registry.mutex);
  const auto found = registry.kinds.find(name);
  return found != registry.kinds.end() ? found->second.group_list : "";
}

std::map<std::string, std::string> task_kind_groups() {
  const std::shared_lock lock(Registry::get().mutex);
  std::map<std::string, std::string> lists;
  for (const auto& [name, kind] : Registry::get().kinds) lists.emplace(name, kind.group_list);
  return lists;
}

bool passes_over_task_kind(std::string_view name) {
  if (!is_any_kind_disabled.load(std::memory_order_relaxed)) return false;
  Registry& registry = Registry::get();
  const std::shared_lock lock(registry.mutex);
  const auto found = registry.kinds.find(name);
  if (found == registry.kinds.end() || found->second.is_enabled) return false;
  ++passed_over;
  return true;
}

std::uint64_t operations_passed_over() { return passed_over; }

}  // namespace detail

using detail::Registry;

ProfileGroup::ProfileGroup(std::string_view name) {
  const detail::Names names = detail::split_groups(name);
  const std::lock_guard lock(Registry::get().mutex);
  state_ = &Registry::get().group(names.size() == 1 ? *names.begin() : std::string(name));
}

std::string_view ProfileGroup::name() const { return state_->name; }

bool ProfileGroup::is_enabled() const { return state_->is_enabled; }

void ProfileGroup::enable(bool is_enabled) const {
  const std::lock_guard lock(Registry::get().mutex);
  if (state_->is_enabled.exchange(is_enabled) != is_enabled) Registry::get().update_members();
}

void ProfileGroup::add_task_kind(std::string_view task_name) const {
  Registry& registry = Registry::get();
  const std::lock_guard lock(registry.mutex);
  if (!registry.join(registry.kinds, task_name, name()).is_enabled) detail::is_any_kind_disabled = true;
}

std::vector<ProfileGroup> ProfileGroup::all() {
  std::vector<std::string_view> names;
  {
    const std::shared_lock lock(Registry::get().mutex);
    for (const auto& [name, state] : Registry::get().groups) names.push_back(name);
  }
  return {names.begin(), names.end()};
}

void ProfileGroup::select(std::string_view list) {
  const std::lock_guard lock(Registry::get().mutex);
  Registry::get().select(list, true);
}

void name_region_codes(std::span<const RegionCode> table) {
  Registry& registry = Registry::get();
  const std::lock_guard lock(registry.mutex);
  for (const auto& [first, name, groups, count] : table) {
    if (first < 0 || count < 1 || count > static_cast<int>(limits::region_codes) - first)
      throw LimitError(fmt::format("the codes of {} must be from 0 to {}", detail::in_quotes(name),
                                   limits::region_codes - 1));
    for (int code = first; code < first + count; ++code) {
      const std::string full = count == 1 ? std::string(name) : fmt::format("{} {}", name, code - first);
      std::atomic<const detail::RegionName*>& slot =
          detail::regions_by_code.at(static_cast<std::size_t>(code));
      if (registry.named_codes.contains(code) && slot.load()->text != full) {
        throw UsageError(fmt::format("code {} cannot be {}: it is {} already", code, detail::in_quotes(full),
                                     detail::in_quotes(slot.load()->text)));
      }
      slot = &registry.join(registry.regions, full, groups);
      registry.named_codes.insert(code);
    }
  }
}

}  // namespace debrief
