// Transfers: operations that move data, on a channel.
#pragma once

#include <debrief/runtime/transfer.h>

#include "memory/memories.h"
#include "operations/operation.h"
#include "transfers/reductions.h"
#include "transfers/remote_sources.h"

namespace debrief::detail {

/// Gives the runtime access to the private parts of a `Transfer`.
struct TransferAccess {
  static std::span<const TransferPart> parts_of(const Transfer& transfer) { return transfer.parts_; }
  static void add(Transfer& transfer, TransferPart&& part) { transfer.add(std::move(part)); }
};

/// What a node's transfers share.
struct Transfers {
  Transfers(NodeRank rank, const Memories& its_memories) : self(rank), memories(its_memories) {}

  /// Returns the node that is to run the transfer, which is that of its targets. Throws `UsageError` if they
  /// are on several, or if it names a reduction that this node does not have.
  NodeId check(const Transfer& transfer) const;
  /// Creates the operation for a checked transfer whose targets are on this node. The caller then submits or
  /// publishes it. `origin` is set if another node launched the transfer, and must outlive the operation.
  Operation& create(const Launch& launch, const Transfer& transfer, const Origin* origin = nullptr);

  const NodeRank self;
  const Memories& memories;
  Reductions reductions;
  RemoteReader* remote_reader = nullptr;  ///< Set before the first launch, in a job of several nodes.
};

}  // namespace debrief::detail
