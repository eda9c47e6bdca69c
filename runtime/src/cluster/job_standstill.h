#pragma once

#include "watchdog/watched_parts.h"

namespace debrief::detail {

class Cluster;
class Replier;
struct Incoming;

/// Both ends of the watchdog's calls to other nodes. Thread-safe.
class JobWatch final : public RemoteWatch {
 public:
  explicit JobWatch(Cluster& cluster) : cluster_(cluster) {}

  Traffic traffic() const override;
  bool is_awaiting_registration() const override;
  Standstill look_for_standstill(NodeId asked) override;
  std::vector<std::string> explain_standstill(NodeId asked) override;
  bool apply_remedy(NodeId asked, Remedy remedy, const std::string& cause) override;

  // These carry out the calls of another node's watchdog, and reply.
  void serve_standstill(const Replier& replier) const;
  void serve_remedy(const Incoming& call, const Replier& replier, ThreadState& thread) const;

 private:
  Cluster& cluster_;
};

}  // namespace debrief::detail
