// `debrief diff`.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "output/comparison.h"
#include "output/text.h"

namespace {

/// Only one profile is in memory at a time.
std::vector<Summary> summarize_files(const std::vector<std::string>& paths) {
  std::vector<Summary> summaries;
  for (const std::string& path : paths) {
    const std::shared_ptr<const Profile> profile = read_profile(path, {.with_dependencies = false});
    if (profile->excerpt)
      throw std::runtime_error(one_line(path) +
                               " was trimmed by --keep, so it has no run time or totals to compare");
    summaries.push_back(summarize(*profile));
    for (const Warning& warning : summaries.back().warnings) {
      if (warning.topic != Warning::DEPENDENCIES_UNKNOWN) say(one_line(path) + ": " + warning.text);
    }
  }
  return summaries;
}

void say_what_is_left_out(const ComparedRuns& runs, const std::vector<std::string>& paths) {
  for (const std::size_t run : runs.repeated)
    say(one_line(paths[run]) + ": left out, since its side already has the same recording");
  for (const std::size_t run : runs.incomplete)
    say(one_line(paths[run]) + ": left out, since it is incomplete");
}

int exit_code_of(const Diff& diff, bool is_damaged) {
  if (diff.options.fail_over) {
    if (diff.comparison.later_run_failed) return EXIT_ERROR;
    if (!diff.slowdowns.empty()) return EXIT_SLOWER;
    if (!diff.comparison.are_complete) return EXIT_DAMAGED;
  }
  return is_damaged ? EXIT_DAMAGED : 0;
}

}  // namespace

int diff(const DiffOptions& options) {
  const std::vector<Summary> before = summarize_files(options.before);
  const std::vector<Summary> after = summarize_files(options.after);
  Diff result{options, compare(before, after)};
  const Comparison& comparison = result.comparison;
  say_what_is_left_out(comparison.before, options.before);
  say_what_is_left_out(comparison.after, options.after);
  if (!comparison.sample_alike) say("the runs differ in --sample, and so in what recording them cost");

  if (options.fail_over && !comparison.later_run_failed) {
    result.slowdowns = comparison.slowdowns_over(*options.fail_over);
    result.doubts = comparison.doubts_over(*options.fail_over);
  }
  result.exit_code = exit_code_of(result, std::ranges::any_of(before, &Summary::is_damaged) ||
                                              std::ranges::any_of(after, &Summary::is_damaged));
  if (options.json) {
    fmt::print("{}\n", diff_json(result).dump(2));
  } else {
    print_diff(result);
  }

  if (result.exit_code == EXIT_ERROR)
    throw std::runtime_error(
        "a new run has more failures than the base, or no operations, so its times show nothing");
  if (options.fail_over && result.exit_code == EXIT_DAMAGED && !comparison.are_complete)
    say("a recording that is incomplete cannot show that there is no slowdown");
  return result.exit_code;
}
