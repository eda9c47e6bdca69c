#include "summary.h"

#include <fmt/format.h>
#include <fmt/ostream.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/times.h"
#include "pipeline.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

Summary::Summary(const std::vector<Processor>& processors) {
  for (const Processor processor : processors) busy_[processor] = {};
}

void Summary::ask(ProfilingRequest& request) {
  request.add_measurement<OperationIdentity, OperationStatus, OperationTimeline, OperationEventWaits,
                          OperationProcessorUsage, OperationNamedNumbers>();
}

void Summary::add(const ProfilingResponse& response) {
  const std::string name = response.at<OperationIdentity>().name;
  const auto status = response.at<OperationStatus>();
  const auto timeline = response.at<OperationTimeline>();
  const Duration blocked = response.at<OperationEventWaits>().blocked_time();
  first_ = std::min(first_, timeline.create_time);
  last_ = std::max(last_, timeline.complete_time);

  Stage& stage = stages_[name];
  stage.first_created = std::min(stage.first_created, timeline.create_time);
  ++stage.count;
  if (status.succeeded()) {
    stage.run_times.push_back(timeline.run_time().value());
    stage.queue_delays.push_back(timeline.queue_delay().value());
    stage.blocked_times.push_back(blocked);
  } else if (status.result == OperationStatus::CANCELLED) {
    ++stage.cancelled;
  } else {
    ++stage.failed;
    failures_.push_back(fmt::format("{}: {:?}", name, status.error_details.text()));
    if (status.error_code == round_trip_failed) round_trips_held_ = false;
  }

  if (const auto occupied = elapsed(timeline.start_time, timeline.complete_time)) {
    busy_[response.at<OperationProcessorUsage>().proc] += *occupied - blocked;
  }
  if (const auto figures = response.get<OperationNamedNumbers>()) {
    for (const auto& number : figures->numbers) totals_[number.name] += number.value;
  }
}

void Summary::print_stages() const {
  std::vector<std::pair<std::string, Stage>> in_order(stages_.begin(), stages_.end());
  std::ranges::sort(in_order, {}, [](const auto& entry) { return entry.second.first_created; });
  fmt::print("{:36}{:>21}{:>21}{:>21}\n", "", "run time", "queue delay", "time blocked");
  fmt::print("{0:10}{1:>8}{2:>8}{3:>10}{4}{4}{4}\n", "stage", "tasks", "failed", "cancelled",
             fmt::format("{:>11}{:>10}", "median", "99%"));
  for (auto& [name, stage] : in_order) {
    fmt::print("{:10}{:>8}{:>8}{:>10}{}{}{}\n", name, stage.count, stage.failed, stage.cancelled,
               spread(stage.run_times), spread(stage.queue_delays), spread(stage.blocked_times));
  }
}

void Summary::print() {
  const Duration span(last_ - first_);
  fmt::print("{:.0f} bytes compressed to {:.0f} and verified in {}\n\n", totals_["bytes verified"],
             totals_["bytes compressed"], readable(span));
  print_stages();
  fmt::print("\n{:10}{:>10}{:>13}\n", "processor", "busy", "utilisation");
  for (const auto& [processor, busy] : busy_) {
    fmt::print("{:10}{:>10}{:>12.1f}%\n", fmt::streamed(processor), readable(busy),
               100 * std::chrono::duration<double>(busy) / span);
  }
  if (!failures_.empty()) fmt::print("\nfailed tasks\n  {}\n", fmt::join(failures_, "\n  "));
}
