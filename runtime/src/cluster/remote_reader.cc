#include "cluster/remote_reader.h"

#include <fmt/format.h>

#include "cluster/remote_call.h"
#include "events/propagation.h"
#include "operations/wait.h"
#include "transfers/kernels.h"
#include "transfers/transfer_plan.h"

namespace debrief::detail {
namespace {

/// How a fetch is cut up. Several pieces in flight keep the link busy.
struct Pace {
  std::size_t piece_bytes;
  std::size_t most_in_flight;
};
// A piece that has to be unpacked is small enough to stay in the cache between the socket and its target.
constexpr Pace pace_for_unpacking{std::size_t{256} << 10U, 8};
constexpr Pace pace_for_blocks{std::size_t{1} << 20U, 4};
// A block takes a send of its own, which costs more than copying fewer bytes than this.
constexpr std::size_t least_block_bytes = std::size_t{32} << 10U;

/// Cuts a rectangle into pieces of at most `points` points each, in the order of its points.
class Pieces {
 public:
  Pieces(const Rect& whole, std::size_t points) : whole_(whole), next_(whole.lo) {
    auto rest = static_cast<Coordinate>(std::max<std::size_t>(points, 1));
    for (const auto axis : axes) {
      step_.*axis = std::min(whole.hi.*axis - whole.lo.*axis + 1, rest);
      rest /= step_.*axis;
    }
  }

  bool are_left() const { return are_left_; }
  Rect take() {
    Rect piece{next_, next_};
    for (const auto axis : axes) piece.hi.*axis += std::min(step_.*axis - 1, whole_.hi.*axis - next_.*axis);
    are_left_ = std::ranges::any_of(axes, [&](auto axis) {
      const bool goes_on = piece.hi.*axis != whole_.hi.*axis;
      next_.*axis = goes_on ? piece.hi.*axis + 1 : whole_.lo.*axis;
      return goes_on;
    });
    return piece;
  }

 private:
  static constexpr std::array axes{&Point::x, &Point::y, &Point::z};

  const Rect whole_;
  Point step_;
  Point next_;
  bool are_left_ = true;
};

/// A series of calls to one node, with several in flight. The calling worker runs other jobs while it waits
/// for them.
class Exchange {
 public:
  struct Step {
    WriteCall write_call;
    std::function<void(const Incoming&)> read_reply;
  };

  /// `next` returns the next call, or nothing at the end. It and the steps' functions are called under this
  /// object's lock.
  Exchange(Cluster& cluster, NodeId to, std::size_t most_in_flight, std::function<std::optional<Step>()> next)
      : cluster_(cluster), to_(to), most_in_flight_(most_in_flight), next_(std::move(next)) {}

  /// Returns when every call has been answered. Throws `BadTransfer`, `NodeLostError` or
  /// `std::bad_alloc`.
  void run() {
    const auto begin = [this](Waiter& waiter) {
      const MutexLock lock(mutex_);
      waiter_ = &waiter;
      return send_more();
    };
    cluster_.local.operations.waits.wait_until_told(begin, {});
    const MutexLock lock(mutex_);
    if (is_cut_off_) throw NodeLostError(to_, cluster_.links.peer(to_).gone_reason);
    if (failure_to_send_) std::rethrow_exception(failure_to_send_);
    if (refusal_) throw BadTransfer(*refusal_);
  }

 private:
  /// Sends calls up to the limit. Returns whether any is in flight. It must not throw, as the handlers of
  /// those refer to this object.
  bool send_more() DEBRIEF_REQUIRES(mutex_) try {
    while (in_flight_ < most_in_flight_ && !is_cut_off_ && !refusal_ && !failure_to_send_) {
      std::optional<Step> step = next_();
      if (!step) break;
      const auto handler = [this, read_reply = std::move(step->read_reply)](const Incoming* reply) {
        handle(reply, read_reply);
      };
      is_cut_off_ = begin_call(cluster_, to_, Effect::WORK, step->write_call, handler) == 0;
      if (!is_cut_off_) ++in_flight_;
    }
    return in_flight_ != 0;
  } catch (...) {
    failure_to_send_ = std::current_exception();
    return in_flight_ != 0;
  }

  void handle(const Incoming* reply, const std::function<void(const Incoming&)>& read_reply) {
    Waiter* waiter = nullptr;
    {
      const MutexLock lock(mutex_);
      --in_flight_;
      is_cut_off_ |= reply == nullptr;
      try {
        if (reply != nullptr) throw_if_refused(reply->message.getReply());
        if (reply != nullptr) read_reply(*reply);
      } catch (const std::exception& error) {
        refusal_ = error.what();
      }
      if (send_more()) return;
      waiter = waiter_;
    }
    Propagation propagation(*ThreadState::current(), {});
    waiter->fired(false, propagation);
  }

  Cluster& cluster_;
  const NodeId to_;
  const std::size_t most_in_flight_;
  const std::function<std::optional<Step>()> next_;
  Mutex mutex_;
  Waiter* waiter_ DEBRIEF_GUARDED_BY(mutex_) = nullptr;
  std::size_t in_flight_ DEBRIEF_GUARDED_BY(mutex_) = 0;
  bool is_cut_off_ DEBRIEF_GUARDED_BY(mutex_) = false;
  std::optional<std::string> refusal_ DEBRIEF_GUARDED_BY(mutex_);
  std::exception_ptr failure_to_send_ DEBRIEF_GUARDED_BY(mutex_);
};

}  // namespace

/// Lets another node send one piece as a block, straight into `room`, for as long as this exists.
class RemoteInstanceReader::Offer {
 public:
  Offer(RemoteInstanceReader& reader, NodeId to, std::span<std::byte> room) : reader_(reader), to_(to) {
    const MutexLock lock(reader_.mutex_);
    key_ = ++reader_.last_key_;
    reader_.offers_.emplace(std::pair(to_, key_), room);
  }
  Offer(const Offer&) = delete;
  Offer& operator=(const Offer&) = delete;
  ~Offer() { withdraw(); }

  std::uint64_t key() const { return key_; }
  /// Returns false if the offer has been taken.
  bool withdraw() {
    const MutexLock lock(reader_.mutex_);
    return reader_.offers_.erase({to_, key_}) != 0;
  }

 private:
  RemoteInstanceReader& reader_;
  const NodeId to_;
  std::uint64_t key_ = 0;
};

RemoteInstanceReader::RemoteInstanceReader(Cluster& cluster)
    : cluster_(cluster), limiter_(cluster.links.self()) {}

RemoteInstance RemoteInstanceReader::pin(InstanceId id) {
  std::optional<RemoteInstance> pinned;
  std::optional step =
      Exchange::Step{[&](messages::Call::Builder call) { call.setPin(id.id); },
                     [&](const Incoming& reply) {
                       const auto instance = reply.message.getReply().getInstance();
                       pinned.emplace(RemoteInstance{id, Placement(read(instance.getLayout())),
                                                     std::string(text_from_wire(instance.getDescription()))});
                     }};
  Exchange(cluster_, id.node(), 1, [&] { return std::exchange(step, std::nullopt); }).run();
  return std::move(*pinned);
}

void RemoteInstanceReader::fetch(InstanceId id, FieldID field, std::size_t bytes, const Rect& part,
                                 const FieldView& target) {
  if (bytes > limits::remote_bytes) {
    throw BadTransfer(fmt::format("a value of {} bytes cannot come from another node: the limit is {}", bytes,
                                  limits::remote_bytes));
  }
  const Pace pace = packed_values(target, part, bytes) ? pace_for_blocks : pace_for_unpacking;
  Pieces pieces(part, pace.piece_bytes / bytes);
  const auto next = [&]() -> std::optional<Exchange::Step> {
    if (!pieces.are_left()) return std::nullopt;
    const Rect piece = pieces.take();
    std::shared_ptr<Offer> offer;
    if (const auto room = packed_values(target, piece, bytes); room && room->size() >= least_block_bytes)
      offer = std::make_shared<Offer>(*this, id.node(), *room);
    const auto write_call = [&, piece, key = offer ? offer->key() : 0](messages::Call::Builder call) {
      write(call.initFetch().initField(), {id, field, bytes});
      write(call.getFetch().initPiece(), piece);
      call.getFetch().setBlockKey(key);
    };
    const auto read_reply = [&, piece, offer](const Incoming& reply) {
      if (offer && !offer->withdraw()) return;  // The values came as a block, before the reply.
      if (reply.tail.size() != piece.volume() * bytes)
        throw_wrong_size("a piece", reply.tail.size(), piece.volume() * bytes);
      // The cast is safe, because the view is only read.
      const FieldView values = packed_view(const_cast<std::byte*>(reply.tail.data()), piece, bytes);
      for_each_run(piece, values, target, [&](const Run& run) { copy_run(run, bytes); });
    };
    return Exchange::Step{write_call, read_reply};
  };
  Exchange(cluster_, id.node(), pace.most_in_flight, next).run();
}

std::byte* RemoteInstanceReader::place_block(NodeId from, std::uint64_t key, std::size_t bytes) {
  const MutexLock lock(mutex_);
  const auto offer = offers_.extract({from, key});
  if (!offer || offer.mapped().size() != bytes) throw DecodeError("a block was not asked for");
  trace_host_receive(BLOCK_TAG, from, bytes);
  return offer.mapped().data();
}

void RemoteInstanceReader::unpin(InstanceId id) {
  tell(cluster_, id.node(), [&](messages::Call::Builder call) { call.setUnpin(id.id); });
}

}  // namespace debrief::detail
