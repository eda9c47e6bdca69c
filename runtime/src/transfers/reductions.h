#pragma once

#include <debrief/profiling/ids.h>
#include <debrief/runtime/reduction.h>

#include <array>
#include <mutex>
#include <optional>

#include "base/registry.h"
#include "base/thread_bans.h"

namespace debrief::detail {

/// A node's reduction operators, and the locks that let transfers apply them to one instance at the same
/// time. Thread-safe.
class Reductions {
 public:
  /// Keeps other reductions out of some instances.
  class Exclusion {
   public:
    /// `targets` is a union of `lock_for` each.
    Exclusion(Reductions& reductions, std::uint64_t targets);
    Exclusion(const Exclusion&) = delete;
    Exclusion& operator=(const Exclusion&) = delete;
    ~Exclusion();

    static std::uint64_t lock_for(InstanceId instance) { return std::uint64_t{1} << instance.id % 32; }

    private:
    const WaitBan ban_;
    Reductions& reductions_;
    const std::uint64_t targets_;
  };

  Reduction add(Reducer reducer);
  /// Throws `UsageError` if there is no such operator.
  const Reducer& at(Reduction reduction) const;

  /// How many had its name before it, unless it is built in. Other nodes know it by the two.
  std::optional<std::uint32_t> ordinal_of(Reduction reduction) const;
  std::optional<Reduction> find(std::string_view name, std::uint32_t ordinal) const;

 private:
  Registry<Reducer> registered_;
  std::array<std::mutex, 32> locks_;
};

}  // namespace debrief::detail
