#pragma once

#include <debrief/profiling/mutex.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/stable_array.h"

namespace debrief::detail {

/// Assigns ids to objects, and finds an object by its id without a lock. Zero is never issued. Each runtime's
/// ids continue from the previous runtime's, so a stale id is refused and never names a different object.
///
/// Other nodes identify an object by its name and its *ordinal*: the number of objects that were registered
/// under that name before it. Thread-safe.
template <class T>
class Registry {
 public:
  Registry() = default;
  ~Registry() { next_first_id_ = first_id_ + static_cast<std::uint32_t>(entries_.size()); }

  template <class... Arguments>
  std::uint32_t add(std::string name, Arguments&&... arguments) {
    const MutexLock lock(mutex_);
    const std::uint32_t id = first_id_ + static_cast<std::uint32_t>(entries_.size());
    std::vector<std::uint32_t>& ids = by_name_[std::move(name)];
    entries_.emplace_back(static_cast<std::uint32_t>(ids.size()), std::forward<Arguments>(arguments)...);
    ids.push_back(id);
    return id;
  }

  /// Null if this registry never issued the id.
  T* find(std::uint32_t id) const {
    return id - first_id_ < entries_.size() ? &entries_[id - first_id_].thing : nullptr;
  }
  /// The id must be one that `find` knows.
  std::uint32_t ordinal_of(std::uint32_t id) const { return entries_[id - first_id_].ordinal; }
  /// Zero if nothing with that name and ordinal has been registered yet.
  std::uint32_t id_of(std::string_view name, std::uint32_t ordinal) const {
    const MutexLock lock(mutex_);
    const auto found = by_name_.find(name);
    return found != by_name_.end() && ordinal < found->second.size() ? found->second[ordinal] : 0;
  }

  template <class Function>
  void for_each(Function&& function) const {
    entries_.for_each([&](Entry& entry) { function(entry.thing); });
  }

 private:
  struct Entry {
    template <class... Arguments>
    explicit Entry(std::uint32_t its_ordinal, Arguments&&... arguments)
        : thing(std::forward<Arguments>(arguments)...), ordinal(its_ordinal) {}

    T thing;
    const std::uint32_t ordinal;
  };

  static inline constinit std::uint32_t next_first_id_ = 1;

  const std::uint32_t first_id_ = next_first_id_;
  mutable Mutex mutex_;
  StableArray<Entry> entries_;  // Appended to under `mutex_`, and read without it.
  std::map<std::string, std::vector<std::uint32_t>, std::less<>> by_name_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace debrief::detail
