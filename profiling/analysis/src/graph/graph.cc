#include <debrief/analysis/graph.h>

#include "graph/moment_graph.h"

namespace debrief::analysis {

std::string_view name_of(Via via) {
  switch (via) {
    case Via::LAUNCH:
      return "launch";
    case Via::OUTSIDE:
      return "outside";
    case Via::PRECONDITION:
      return "precondition";
    case Via::MERGE:
      return "merge";
    case Via::USER_EVENT:
      return "user event";
    case Via::BARRIER:
      return "barrier";
    case Via::SUBGRAPH:
      return "subgraph";
    case Via::DRAIN:
      return "drain";
    case Via::POISON:
      return "poison";
    case Via::UNKNOWN:
      return "unknown";
    case Via::WAIT:
      return "wait";
    case Via::CALLBACK:
      return "callback";
  }
  return {};
}

Graph::Graph(std::shared_ptr<const Profile> profile) : profile_(std::move(profile)) {
  if (profile_ == nullptr || profile_->dependencies == nullptr)
    throw UsageError("a graph needs a profile that was loaded with its dependencies");
  moments_ = std::make_shared<const detail::MomentGraph>(*profile_);
}

Cause Graph::cause_of_start(Index operation) const {
  if (operation >= profile_->operations.size())
    throw UsageError(fmt::format("the profile has no operation {}", operation));
  const Kind& kind = profile_->kinds[profile_->operations[operation].kind];
  const Failure* failure = profile_->failure_of(operation);
  const bool was_poisoned = kind.does_work() && failure != nullptr && failure->is_consequence;
  if (!moments_->is_work(operation) && !was_poisoned) return {};
  return moments_->cause_of(detail::ready_moment(operation));
}

Cause Graph::cause_of_resumption(const Suspension& suspension) const {
  const detail::Moment resumed = moments_->resumption_of(suspension);
  return resumed != none ? moments_->cause_of(resumed) : Cause();
}

}  // namespace debrief::analysis
