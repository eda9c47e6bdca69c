#pragma once

#include <sys/types.h>

#include <deque>
#include <vector>

#include "support/loopback.h"

/// The other nodes of a TCP job whose node 0 is the next runtime of this process. Each is this program again,
/// running the case tagged `role`.
class Crew {
 public:
  Crew(int nodes, const std::string& role, const std::vector<std::string>& settings = {});
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  /// Kills those that are left.
  ~Crew();

  void signal(int node, int number) const;
  /// Waits for it to end.
  bool has_passed(int node);

 private:
  std::deque<Listener> listeners_;
  std::vector<pid_t> processes_;
};
