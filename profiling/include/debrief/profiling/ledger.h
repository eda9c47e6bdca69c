/// @file
/// The count of what has become of requests.
#pragma once

#include <cstdint>
#include <iosfwd>

#pragma GCC visibility push(default)

namespace debrief {

/// The fate of the requests launched from this node. Each is settled exactly once.
struct Ledger {
  std::uint64_t requested = 0;
  std::uint64_t delivered = 0;   ///< Its callback was called.
  std::uint64_t suppressed = 0;  ///< It named no callback, or there was nothing that it wanted to hear.
  std::uint64_t dropped = 0;     ///< By the `DROP` policy, or for want of a callback or of room in a message.
  std::uint64_t lost = 0;        ///< It was lost with another node.
  std::uint64_t threw = 0;       ///< Those of the delivered whose callbacks ended with an exception.

  /// Requests not yet settled: none after `shutdown`, and after `drain` only those on instances that still
  /// exist and on phases that have not fired.
  std::uint64_t outstanding() const { return requested - delivered - suppressed - dropped - lost; }
  bool operator==(const Ledger&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Ledger& ledger);

}  // namespace debrief

#pragma GCC visibility pop
