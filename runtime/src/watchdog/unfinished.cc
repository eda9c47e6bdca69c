#include "watchdog/unfinished.h"

namespace debrief::detail {

std::vector<std::string> describe_unfinished(const WatchedParts& parts) {
  constexpr std::size_t enough = 20;
  std::vector<std::string> sentences = parts.callbacks.describe_backlogs(enough);
  parts.events.for_each_pending([&](EventProducer& producer, const WaiterList& /*waiters*/) {
    if (producer.role() == EventProducer::OPERATION && sentences.size() < enough)
      sentences.push_back(producer.describe());
  });
  return sentences;
}

DrainReport report_unfinished(const WatchedParts& parts) {
  DrainReport report{.stuck = describe_unfinished(parts)};
  constexpr std::size_t causes_shown = 10;
  for (const auto& causes :
       {parts.barriers.describe_awaited(causes_shown), parts.memories.describe_waiting(causes_shown)}) {
    report.stuck.insert(report.stuck.end(), causes.begin(), causes.end());
  }
  if (parts.is_awaiting_registration())
    report.stuck.emplace_back("what another node sent is held for a registration");
  report.unfinished = parts.operations.threads.unfinished();
  return report;
}

}  // namespace debrief::detail
