#pragma once

#include <debrief/profiling/request.h>

#include "cluster/calls.h"
#include "cluster/held.h"
#include "cluster/remote.h"

namespace debrief::detail {

/// Responses between their launching node and a callback on another. Each stays unfinished, and on the
/// launcher's budget, until a receipt says what became of it. Thread-safe.
class Deliveries {
 public:
  Deliveries(Links& links, Held& held) : links_(links), held_(held), accounts_(links.size()) {}

  // The launcher's side.
  /// Returns false if it was dropped or lost instead, which it counts.
  bool send(const ProfilingRequest& request, ByteSpan response, ThreadState& thread);
  void on_receipt(const Incoming& incoming, ThreadState& thread);
  void part_with(NodeId node, ThreadState& thread);

  // The callback's side.
  void on_delivery(const Incoming& incoming, ThreadState& thread);
  /// Sends a receipt if that was the last response in hand, or completes a batch.
  void acknowledge(NodeId launcher, remote::Fate fate, std::size_t bytes);
  /// Sends the receipts that a slow callback is holding up.
  void send_receipts();

 private:
  struct Receipt {
    std::uint32_t delivered = 0;
    std::uint32_t dropped = 0;
    std::uint32_t threw = 0;
    std::uint64_t bytes = 0;
  };

  struct Account {
    std::mutex mutex;
    std::uint64_t sent = 0;  // To that node, and not settled.
    std::uint64_t sent_bytes = 0;
    std::uint64_t in_hand = 0;  // From that node, likewise.
    Receipt unsent;
  };

  /// Needs the account's lock.
  void send_receipt(NodeId launcher);

  Links& links_;
  Held& held_;
  std::vector<Account> accounts_;
};

}  // namespace debrief::detail
