// Transfers: operations that move data, on a channel.
#pragma once

#include <debrief/runtime/transfer.h>

#include "operations/operation.h"

namespace debrief::detail {

struct TransferAccess {
  static std::span<const TransferPart> parts_of(const Transfer& transfer) { return transfer.parts_; }
  static void add(Transfer& transfer, TransferPart&& part) { transfer.add(std::move(part)); }
};

/// Returns the node that is to run it, which is that of its targets. Throws `UsageError` if they are on
/// several, or if it names a reduction that this node does not have.
NodeId check_transfer(const Node& node, const Transfer& transfer);
/// A checked transfer's operation, which the caller is to submit or publish. `origin` is kept, and is set if
/// another node launched it.
Operation& create_transfer(const Launch& launch, const Transfer& transfer, NodeId host,
                           const Origin* origin = nullptr);

}  // namespace debrief::detail
