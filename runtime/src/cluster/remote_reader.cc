#include "cluster/remote_reader.h"

#include <fmt/format.h>

#include "cluster/remote_call.h"
#include "events/propagation.h"
#include "operations/wait.h"
#include "transfers/kernels.h"
#include "transfers/transfer_plan.h"

namespace debrief::detail {
namespace {

// A piece stays in the cache from the socket to its target, and a few in flight keep the link busy.
constexpr std::size_t piece_bytes = std::size_t{256} << 10U;
constexpr std::size_t most_in_flight = 8;

/// Cuts a rectangle into pieces of at most so many points, in the order of its points.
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

/// A run of calls to one node, several at a time, during which the worker runs other jobs.
class Exchange {
 public:
  struct Step {
    WriteCall write_call;
    std::function<void(const Incoming&)> read_reply;
  };

  /// `next` is called, like each step's functions, by one thread at a time.
  Exchange(Cluster& cluster, NodeId to, std::function<std::optional<Step>()> next)
      : cluster_(cluster), to_(to), next_(std::move(next)) {}

  /// Throws `BadTransfer` or `NodeLostError`.
  void run() {
    const auto begin = [this](Waiter& waiter) {
      const std::lock_guard lock(mutex_);
      waiter_ = &waiter;
      return keep_busy();
    };
    cluster_.local.operations.waits.wait_until_told(begin, {});
    if (is_cut_off_) throw NodeLostError(to_, cluster_.links.peer(to_).fate);
    if (refusal_) throw BadTransfer(*refusal_);
  }

 private:
  /// Needs the lock. Returns whether any call is in flight.
  bool keep_busy() {
    while (in_flight_ < most_in_flight && !is_cut_off_ && !refusal_) {
      std::optional<Step> step = next_();
      if (!step) break;
      const auto handler = [this, read_reply = std::move(step->read_reply)](const Incoming* reply) {
        handle(reply, read_reply);
      };
      is_cut_off_ = begin_call(cluster_, to_, Effect::WORK, step->write_call, handler) == 0;
      if (!is_cut_off_) ++in_flight_;
    }
    return in_flight_ != 0;
  }

  void handle(const Incoming* reply, const std::function<void(const Incoming&)>& read_reply) {
    {
      const std::lock_guard lock(mutex_);
      --in_flight_;
      is_cut_off_ |= reply == nullptr;
      try {
        if (reply != nullptr) throw_if_refused(reply->message.getReply());
        if (reply != nullptr) read_reply(*reply);
      } catch (const std::exception& error) {
        refusal_ = error.what();
      }
      if (keep_busy()) return;
    }
    Propagation propagation(*ThreadState::current(), {});
    waiter_->fired(false, propagation);
  }

  Cluster& cluster_;
  const NodeId to_;
  const std::function<std::optional<Step>()> next_;
  std::mutex mutex_;
  Waiter* waiter_ = nullptr;
  std::size_t in_flight_ = 0;
  bool is_cut_off_ = false;
  std::optional<std::string> refusal_;
};

}  // namespace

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
  Exchange(cluster_, id.node(), [&] { return std::exchange(step, std::nullopt); }).run();
  return std::move(*pinned);
}

void RemoteInstanceReader::fetch(InstanceId id, FieldID field, std::size_t bytes, const Rect& part,
                                 const Consumer& consume) {
  if (bytes > limits::remote_bytes) {
    throw BadTransfer(fmt::format("a value of {} bytes cannot come from another node: the limit is {}", bytes,
                                  limits::remote_bytes));
  }
  Pieces pieces(part, piece_bytes / bytes);
  const auto next = [&]() -> std::optional<Exchange::Step> {
    if (!pieces.are_left()) return std::nullopt;
    const Rect piece = pieces.take();
    const auto write_call = [&, piece](messages::Call::Builder call) {
      write(call.initFetch().initField(), {id, field, bytes});
      write(call.getFetch().initPiece(), piece);
    };
    const auto read_reply = [&, piece](const Incoming& reply) {
      if (reply.tail.size() != piece.volume() * bytes)
        throw_wrong_size("a piece", reply.tail.size(), piece.volume() * bytes);
      consume(piece,
              packed_view(const_cast<std::byte*>(reply.tail.data()), piece, bytes));  // It is only read.
    };
    return Exchange::Step{write_call, read_reply};
  };
  Exchange(cluster_, id.node(), next).run();
}

void RemoteInstanceReader::unpin(InstanceId id) {
  tell(cluster_, id.node(), [&](messages::Call::Builder call) { call.setUnpin(id.id); });
}

}  // namespace debrief::detail
