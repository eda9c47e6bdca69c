// The results that `debrief report` shows, and the three forms in which it shows them.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>

#include "output/file.h"
#include "profile.h"

using Json = nlohmann::ordered_json;

struct Report {
  /// No form lists more than these, so that a report stays small whatever the run.
  static constexpr std::size_t most_steps = 10000;
  static constexpr std::size_t most_failures = 1000;

  std::span<const Failure> listed_failures() const {
    return std::span(summary.failures).first(std::min(summary.failures.size(), most_failures));
  }
  /// The operations and instances whose failures are not listed.
  std::uint64_t unlisted_failures() const {
    std::uint64_t count = 0;
    for (const Failure& failure : std::span(summary.failures).subspan(listed_failures().size()))
      count += failure.count;
    return count;
  }
  const std::string& name_of(const Parallelism::KindShare& share) const {
    static const std::string outside = "(outside tasks)";
    return share.kind ? graph.profile().kinds[*share.kind].name : outside;
  }

  Graph graph;
  Summary summary;                     ///< Its warnings include those about the path.
  std::optional<CriticalPath> path{};  ///< The two are present or absent together.
  std::optional<Predictor> predictor{};
  std::optional<Parallelism> parallelism{};  ///< Present with those, and seldom without them.
  std::vector<Finding> findings{};
};

/// Prints it for people. Of each long table it shows `most_rows`.
void print_report(const Report& report, std::size_t most_rows);
/// docs/formats.md lists the fields.
Json report_json(const Report& report);
/// Prints the same, without ever holding the whole of a long list.
void print_report_json(const Report& report);
/// Writes it as one page. Beyond `most_operations`, the page lists only the critical and the longest.
void write_page(const Report& report, std::size_t most_operations, OutputFile& out);
