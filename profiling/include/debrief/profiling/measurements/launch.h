/// @file
/// Measurements of what an operation's launch said.
#pragma once

#include <debrief/profiling/ids.h>
#include <debrief/profiling/measurements/id.h>

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#pragma GCC visibility push(default)

namespace debrief::ProfilingMeasurements {

/// Where in the source the operation was launched, and how it was to be scheduled.
struct OperationLaunch {
  static constexpr ProfilingMeasurementID ID = PMID_OP_LAUNCH;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::OPERATIONS, MeasurementTraits::RECORDED};

  std::string file{};  ///< As the compiler named it. Empty if the place is not known.
  std::uint32_t line = 0;
  /// Where it was allowed to run: one lane or processor, a group, or `ANY_LANE`. None if the host did not
  /// say.
  ProcessorId placement{};
  int priority = 0;
  /// It is one thread's part of work that is divided among as many threads as there are, as in an OpenMP
  /// parallel region. The shares of one piece of work become ready at the same time.
  bool is_share = false;

  bool operator==(const OperationLaunch&) const = default;
};

/// The size and the tags that the launch gave. It is present if that gave either.
struct OperationTags {
  static constexpr ProfilingMeasurementID ID = PMID_OP_TAGS;
  static constexpr MeasurementTraits TRAITS{ID, Applicability::TAGGED_OPERATIONS,
                                            MeasurementTraits::RECORDED};

  using Value = std::variant<std::int64_t, double, std::string>;
  struct Entry {
    std::string name{};
    Value value{};

    bool operator==(const Entry&) const = default;
  };

  std::optional<double> size{};  ///< In the program's own unit.
  std::vector<Entry> tags{};     ///< In the order given.

  /// The value of the first tag of that name, or null.
  const Value* find(std::string_view name) const;
  bool operator==(const OperationTags&) const = default;
};

std::ostream& operator<<(std::ostream& out, const OperationLaunch& measurement);
std::ostream& operator<<(std::ostream& out, const OperationTags& measurement);

}  // namespace debrief::ProfilingMeasurements

#pragma GCC visibility pop
