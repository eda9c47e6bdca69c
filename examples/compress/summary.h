#pragma once

#include <debrief/debrief.h>

#include <climits>
#include <map>
#include <string>
#include <vector>

/// Collects a run's statistics from its responses, and prints them. It is not thread-safe, so every request
/// must name the same processor.
class Summary {
 public:
  /// `processors` are listed even if they run no task.
  explicit Summary(const std::vector<debrief::Processor>& processors);

  /// Adds to `request` the measurements that `add` needs.
  static void ask(debrief::ProfilingRequest& request);
  void add(const debrief::ProfilingResponse& response);

  void print();
  bool round_trips_held() const { return round_trips_held_; }

 private:
  struct Stage {
    debrief::Timestamp first_created = LLONG_MAX;
    std::size_t count = 0;
    std::size_t failed = 0;
    std::size_t cancelled = 0;
    // These cover only the tasks that ran to their end.
    std::vector<debrief::Duration> run_times;
    std::vector<debrief::Duration> queue_delays;
    std::vector<debrief::Duration> blocked_times;
  };

  void print_stages() const;

  std::map<std::string, Stage> stages_;
  std::map<debrief::ProcessorId, debrief::Duration> busy_;
  std::map<std::string, double> totals_;
  std::vector<std::string> failures_;
  debrief::Timestamp first_ = LLONG_MAX;
  debrief::Timestamp last_ = 0;
  bool round_trips_held_ = true;
};
