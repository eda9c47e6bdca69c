// Transfers: operations that move data, on a channel.
#pragma once

#include <debrief/runtime/transfer.h>

#include "operations/operation.h"

namespace debrief::detail {

struct TransferAccess {
  static std::span<const TransferPart> parts_of(const Transfer& transfer) { return transfer.parts_; }
};

/// Throws `UsageError` if it names a reduction that the node does not have.
void check_transfer(const Node& node, const Transfer& transfer);
/// A checked transfer's operation, which the caller is to submit or publish.
Operation& create_transfer(const Launch& launch, const Transfer& transfer);

}  // namespace debrief::detail
