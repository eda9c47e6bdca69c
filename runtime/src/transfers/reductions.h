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
  /// Locks some instances against other reductions for a scope. Instances share the 32 locks by their ids.
  class Exclusion {
   public:
    /// `targets` is the bitwise or of `lock_for` over the instances.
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

  /// How many reductions were registered under the same name before this one, or nothing for a built-in one.
  /// Other nodes identify a reduction by its name and this ordinal.
  std::optional<std::uint32_t> ordinal_of(Reduction reduction) const;
  std::optional<Reduction> find(std::string_view name, std::uint32_t ordinal) const;

 private:
  Registry<Reducer> registered_;
  std::array<std::mutex, 32> locks_;  // Chosen at run time, so the compiler cannot check their use.
};

}  // namespace debrief::detail
