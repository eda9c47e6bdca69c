#include "regions/names.h"

#include <debrief/profiling/errors.h>
#include <debrief/profiling/regions.h>
#include <debrief/profiling/shortfalls.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "internal_names.h"
#include "process_state.h"

namespace debrief {
namespace detail {

struct GroupState {
  std::atomic<bool> is_enabled{false};
  std::string_view name;
};

constinit RegionName dropped_region{true, "(dropped)"};

namespace {

constexpr std::string_view predefined =
    "default message pete viz assign io field layout sparse domainmap utility region particle meshes "
    "subfield communication descriptor_overhead fft aclmpl paws1 paws2 paws3 user user1 user2 user3 user4";

using Names = std::set<std::string, std::less<>>;

constexpr std::shared_mutex& names_mutex = process_locks.region_names;

/// Stands in for the groups that there was no room for.
constinit GroupState other_groups{true, "(others)"};

bool is_selector(std::string_view name) { return name == "all" || name == "none"; }

bool is_unfit_for_group(char letter) {
  return std::string_view("abcdefghijklmnopqrstuvwxyz0123456789_-.").find(letter) == std::string_view::npos;
}

/// The name that the group `name` is kept under.
std::string fit_for_group(const std::string& name) {
  const bool is_fit = name.size() <= limits::group_name_length && !is_selector(name) &&
                      std::ranges::none_of(name, is_unfit_for_group);
  if (is_fit || name == other_groups.name) return name;
  std::string fit = with_hash(name, limits::group_name_length);
  std::ranges::replace_if(fit, is_unfit_for_group, '_');
  return fit;
}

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
  std::string_view group_list;
};
using Members = std::map<std::string, Member, std::less<>>;

constinit std::atomic<bool> is_any_kind_disabled{false};
constinit std::atomic<std::uint64_t> passed_over{0};

/// Null if there is none. It allocates only for a long name.
Member* find_member(Members& members, std::string_view name) {
  const auto found = name.size() <= limits::region_name_length
                         ? members.find(name)
                         : members.find(with_hash(name, limits::region_name_length));
  return found != members.end() ? &found->second : nullptr;
}

/// The groups, regions and task kinds of the process. Callers hold `names_mutex`. A member that runs out of
/// memory leaves the tables consistent.
class Registry {
 public:
  Registry();
  static Registry& get() { return process_singleton<Registry>(); }

  GroupState& group(const std::string& whole_name);
  /// Null if there is no room for the name.
  Member* join(Members& members, std::string_view name, std::string_view list);
  /// With `is_strict`, a name that is not defined is refused, and otherwise kept for when it is.
  void select(std::string_view list, bool is_strict);
  void update_members();

  std::map<std::string, GroupState, std::less<>> groups;
  Members regions;
  Members kinds;
  std::set<int> named_codes;

 private:
  bool is_selected(std::string_view name) const {
    return selected_.contains("all") || selected_.contains(name);
  }
  /// Whether groups that are not defined may be among the others.
  bool is_full() const { return groups.size() == limits::profile_groups; }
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
    const std::shared_lock lock(names_mutex);
    if_memory_allows([] {
      if (const std::string complaint = get().complaint_about(get().selected_); !complaint.empty())
        warn("DEBRIEF_PROFILE: " + complaint);
    });
  }));
}

GroupState& Registry::group(const std::string& whole_name) {
  const std::string name = fit_for_group(whole_name);
  if (const auto found = groups.find(name); found != groups.end()) return found->second;
  if (name == other_groups.name) return other_groups;
  if (is_full()) {
    count_shortfall(Shortfall::GROUPS);
    if (selected_.erase(name) != 0 && !other_groups.is_enabled.exchange(true)) update_members();
    return other_groups;
  }
  if (name != whole_name) count_shortfall(Shortfall::CLIPPED_NAME);
  auto& [kept, added] = *groups.try_emplace(name).first;
  added.name = kept;
  added.is_enabled = is_selected(name);
  return added;
}

Member* Registry::join(Members& members, std::string_view name, std::string_view list) {
  Member* member = find_member(members, name);
  if (member == nullptr && members.size() == limits::region_names) {
    count_shortfall(&members == &regions ? Shortfall::REGION_NAMES : Shortfall::TASK_KINDS);
    return nullptr;
  }
  std::set<const GroupState*> joined;
  for (const std::string& each : split_groups(list)) joined.insert(&group(each));
  if (member != nullptr && std::ranges::includes(member->groups, joined)) return member;
  if (member != nullptr) joined.insert(member->groups.begin(), member->groups.end());
  std::set<std::string_view> names;
  for (const GroupState* each : joined) names.insert(each->name);
  const std::string& group_list =
      *group_lists_.insert(names.empty() ? "default" : fmt::to_string(fmt::join(names, "+"))).first;
  if (member == nullptr) {
    auto& [kept, added] = *members.try_emplace(clip_name(name, limits::region_name_length)).first;
    added.text = kept;
    member = &added;
  }
  member->groups = std::move(joined);
  member->group_list = group_list;
  update(*member);
  return member;
}

void Registry::update(Member& member) const {
  const auto is_enabled = [](const GroupState* each) { return each->is_enabled.load(); };
  member.is_enabled = member.groups.empty() ? is_enabled(&groups.at("default"))
                                            : std::ranges::any_of(member.groups, is_enabled);
}

void Registry::update_members() {
  dropped_region.is_enabled = other_groups.is_enabled || std::ranges::any_of(groups, [](const auto& each) {
                                return each.second.is_enabled.load();
                              });
  for (auto& [name, region] : regions) update(region);
  for (auto& [name, kind] : kinds) update(kind);
  is_any_kind_disabled = std::ranges::any_of(kinds, [](const auto& kind) { return !kind.second.is_enabled; });
}

std::string Registry::complaint_about(const Names& names) const {
  for (const std::string& name : names) {
    if (is_selector(name) || groups.contains(name) || name == other_groups.name || is_full()) continue;
    std::string complaint = in_quotes(name) + " is not a profile group; choose from all, none";
    for (const auto& [valid, state] : groups) complaint += ", " + valid;
    return complaint + "; or define it before the groups are selected";
  }
  return {};
}

void Registry::select(std::string_view list, bool is_strict) {
  Names names;
  for (const std::string& name : split_groups(list))
    names.insert(is_selector(name) ? name : fit_for_group(name));
  if (names.empty())
    throw UsageError(in_quotes(list) + " names no profile group; to disable them all, say none");
  if (const std::string complaint = complaint_about(names); is_strict && !complaint.empty()) {
    std::erase_if(selected_, [&](const std::string& name) {
      return names.contains(name) && !complaint_about({name}).empty();
    });
    throw UsageError(complaint);  // So it needs no second report at the exit.
  }
  selected_ = std::move(names);
  for (auto& [name, state] : groups) state.is_enabled = is_selected(name);
  const auto is_other = [this](const std::string& name) {
    return !is_selector(name) && !groups.contains(name);
  };
  other_groups.is_enabled =
      is_selected(other_groups.name) || (is_full() && std::ranges::any_of(selected_, is_other));
  update_members();
}

/// Null if there is no room for the name.
const RegionName* find_or_add_region(std::string_view name, std::string_view groups) {
  Registry& registry = Registry::get();
  {
    const std::shared_lock lock(names_mutex);
    const Member* found = find_member(registry.regions, name);
    if (found != nullptr && (groups.empty() || groups == found->group_list)) return found;
  }
  const std::lock_guard lock(names_mutex);
  return registry.join(registry.regions, name, groups);
}

/// The caller holds the lock.
void name_code(int code, const std::string& name, std::string_view groups) {
  Registry& registry = Registry::get();
  std::atomic<const RegionName*>& slot = regions_by_code.at(static_cast<std::size_t>(code));
  if (registry.named_codes.contains(code) && slot.load() != find_member(registry.regions, name)) {
    throw UsageError(fmt::format("code {} cannot be {}: it is {} already", code, in_quotes(name),
                                 in_quotes(slot.load()->text)));
  }
  const RegionName* region = registry.join(registry.regions, name, groups);
  if (region == nullptr) return;
  slot = region;
  registry.named_codes.insert(code);
}

}  // namespace

const RegionName& find_region(std::string_view name, std::string_view groups) {
  const RegionName* region = nullptr;
  if_memory_allows([&] { region = find_or_add_region(name, groups); });
  return region != nullptr ? *region : dropped_region;
}

constinit std::array<std::atomic<const RegionName*>, limits::region_codes> regions_by_code{};

const RegionName& find_unnamed_region(int code) {
  const auto place = static_cast<std::size_t>(code);
  const RegionName* named = nullptr;
  fmt::memory_buffer name;  // It allocates nothing for so little.
  fmt::format_to(std::back_inserter(name), "code {}", code);
  const RegionName& unnamed = find_region({name.data(), name.size()}, {});
  if (&unnamed == &dropped_region) return unnamed;
  return place >= regions_by_code.size() || regions_by_code[place].compare_exchange_strong(named, &unnamed)
             ? unnamed
             : *named;
}

std::string_view groups_of(const RegionName& region) {
  const std::shared_lock lock(names_mutex);
  return static_cast<const Member&>(region).group_list;
}

std::string_view groups_of_task_kind(std::string_view name) {
  Registry& registry = Registry::get();
  const std::shared_lock lock(names_mutex);
  const Member* found = find_member(registry.kinds, name);
  return found != nullptr ? found->group_list : "";
}

std::map<std::string, std::string> task_kind_groups() {
  const std::shared_lock lock(names_mutex);
  std::map<std::string, std::string> lists;
  for (const auto& [name, kind] : Registry::get().kinds) lists.emplace(name, kind.group_list);
  return lists;
}

bool passes_over_task_kind(std::string_view name) {
  if (!is_any_kind_disabled.load(std::memory_order_relaxed)) return false;
  Registry& registry = Registry::get();
  const std::shared_lock lock(names_mutex);
  const Member* found = nullptr;
  if_memory_allows([&] { found = find_member(registry.kinds, name); });
  if (found == nullptr || found->is_enabled) return false;
  ++passed_over;
  return true;
}

std::uint64_t operations_passed_over() { return passed_over; }

}  // namespace detail

using detail::Registry;

ProfileGroup::ProfileGroup(std::string_view name) : state_(&detail::other_groups) {
  detail::if_memory_allows([&] {
    const detail::Names names = detail::split_groups(name);
    if (names.empty() || (names.size() == 1 && detail::is_selector(*names.begin())))
      throw UsageError(detail::in_quotes(name) + " cannot name a group: it is empty, or all or none");
    const std::lock_guard lock(detail::names_mutex);
    state_ = &Registry::get().group(
        names.size() == 1 ? *names.begin() : boost::to_lower_copy(std::string(name), std::locale::classic()));
  });
}

std::string_view ProfileGroup::name() const { return state_->name; }

bool ProfileGroup::is_enabled() const { return state_->is_enabled; }

void ProfileGroup::enable(bool is_enabled) const {
  const std::lock_guard lock(detail::names_mutex);
  if (state_->is_enabled.exchange(is_enabled) != is_enabled)
    detail::if_memory_allows([] { Registry::get().update_members(); });
}

void ProfileGroup::add_task_kind(std::string_view task_name) const {
  const std::lock_guard lock(detail::names_mutex);
  detail::if_memory_allows([&] {
    const detail::Member* kind = Registry::get().join(Registry::get().kinds, task_name, name());
    if (kind != nullptr && !kind->is_enabled) detail::is_any_kind_disabled = true;
  });
}

std::vector<ProfileGroup> ProfileGroup::all() {
  std::vector<std::string_view> names;
  {
    const std::shared_lock lock(detail::names_mutex);
    for (const auto& [name, state] : Registry::get().groups) names.push_back(name);
  }
  return {names.begin(), names.end()};
}

void ProfileGroup::select(std::string_view list) {
  const std::lock_guard lock(detail::names_mutex);
  detail::if_memory_allows([list] { Registry::get().select(list, true); });
}

void name_region_codes(std::span<const RegionCode> table) {
  const std::lock_guard lock(detail::names_mutex);
  for (const RegionCode& entry : table) {
    if (entry.count < 1) throw UsageError(detail::in_quotes(entry.name) + " must name at least one code");
    constexpr std::int64_t most = limits::region_codes;
    const auto first = static_cast<int>(std::clamp<std::int64_t>(entry.code, 0, most));
    const auto end =
        static_cast<int>(std::clamp<std::int64_t>(std::int64_t{entry.code} + entry.count, 0, most));
    detail::count_shortfall(Shortfall::REGION_CODES, static_cast<std::uint64_t>(entry.count - (end - first)));
    detail::if_memory_allows([&] {
      for (int code = first; code < end; ++code)
        detail::name_code(
            code,
            entry.count == 1 ? std::string(entry.name) : fmt::format("{} {}", entry.name, code - entry.code),
            entry.groups);
    });
  }
}

}  // namespace debrief
