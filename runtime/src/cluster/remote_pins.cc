#include <fmt/format.h>

#include "cluster/remote_call.h"
#include "delivery/routing_sink.h"
#include "events/propagation.h"
#include "gpu/work.h"
#include "memory/instance.h"
#include "scheduler/post_function.h"
#include "transfers/kernels.h"
#include "transfers/mover.h"

namespace debrief::detail {
namespace {

/// The first `bytes` of each value in `piece`.
struct Selection {
  /// Copies the values into a contiguous buffer, and replies with it. For an instance on a GPU, only a worker
  /// may call it.
  void send_packed(const Replier& replier, ThreadState& thread) const {
    std::vector<std::byte> packed(piece.volume() * bytes);
    const RoutedRequests none;
    OperationRun unasked(thread, none);
    GpuWork work(unasked, Client::RUNTIME);
    std::optional<DeviceError> failure;
    try {
      Mover mover({&instance, 1}, work);
      for_each_run(piece, values, packed_view(packed.data(), piece, bytes),
                   [&](const Run& run) { mover.copy(run, bytes); });
      mover.settle();
    } catch (const DeviceError& error) {
      failure = error;
    }
    if (work.close()) work.finish(nullptr, false);
    if (failure) {
      replier.refuse(*failure);
    } else {
      replier.reply({}, packed);
    }
  }

  Instance* instance;
  FieldView values;
  std::size_t bytes;
  Rect piece;
};

}  // namespace

RemotePins::Pinned::iterator RemotePins::find(NodeId reader, InstanceId id) {
  const auto found = by_reader_[reader].find(id.id);
  if (found == by_reader_[reader].end())
    throw UsageError(fmt::format("node {} has not pinned {}", reader, printed(id)));
  return found;
}

void RemotePins::pin(const Incoming& call, const Replier& replier) {
  const LockedInstance instance = memories_.at(InstanceId{call.message.getCall().getPin()});
  if (!instance->has_storage()) throw UsageError(instance->describe_lack_of_storage());
  instance->pin();
  by_reader_[call.from].emplace(instance->id().id, instance.instance);
  replier.reply([&](messages::Reply::Builder out) {
    write(out.initInstance().initLayout(), instance->placement().layout());
    out.getInstance().setDescription(to_wire(instance->describe()));
  });
}

void RemotePins::fetch(const Incoming& call, const Replier& replier, ThreadState& thread) {
  const auto wanted = call.message.getCall().getFetch();
  const FieldRef field = read(wanted.getField());
  Instance& instance = *find(call.from, field.instance)->second;
  const Field& stored = instance.checked_field(field.field, std::nullopt);
  const Selection selection{&instance, instance.view(stored), field.bytes.value_or(stored.size),
                            read(wanted.getPiece())};
  if (selection.piece.empty() || !selection.values.bounds.covers(selection.piece) ||
      selection.bytes > stored.size)
    throw UsageError(fmt::format("{} does not hold the values asked for", instance.describe()));

  if (instance.device() == nullptr) {
    const auto values = packed_values(selection.values, selection.piece, selection.bytes);
    if (!values) return selection.send_packed(replier, thread);
    if (wanted.getBlockKey() == 0) return replier.reply({}, *values);
    // The values outlast the block's journey, since the reader unpins only once it has every reply.
    return replier.reply_after_block(wanted.getBlockKey(), *values);
  }
  instance.pin();  // A pin for the job below, because the reader's pin is removed if the reader is lost.
  post_function(thread.scheduler.processors.channels(), thread, [selection, replier](ThreadState& channel) {
    selection.send_packed(replier, channel);
    Propagation propagation(channel, {});
    selection.instance->unpin(propagation);
    propagation.run();
  });
}

void RemotePins::unpin(const Incoming& call, ThreadState& thread) {
  Propagation propagation(thread, {});
  by_reader_[call.from]
      .extract(find(call.from, {call.message.getCall().getUnpin()}))
      .mapped()
      ->unpin(propagation);
  propagation.run();
}

void RemotePins::on_node_gone(NodeId reader, Propagation& propagation) {
  for (const auto& [id, instance] : std::exchange(by_reader_[reader], {})) instance->unpin(propagation);
}

}  // namespace debrief::detail
