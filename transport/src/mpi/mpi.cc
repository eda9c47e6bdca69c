// The MPI transport: each batch of frames is one message, and so is the body of each block. MPI has no way to
// sleep until one arrives, so a thread polls, less and less often while nothing happens.
#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "mpi/session.h"
#include "send_queue.h"

namespace debrief::transport {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr std::size_t word = sizeof(std::uint64_t);  // MPI counts in an int, so bytes would stop at 2 GiB.
constexpr int tag = 0;
constexpr int body_tag = 1;
/// How long the thread polls without sleeping after any activity. It outlasts a peer's shortest sleep;
/// otherwise each side would fall asleep while it waits for the other to wake.
constexpr auto spin_time = 400us;
constexpr auto shortest_sleep = 200us;
constexpr auto longest_sleep = 2ms;

class Mpi final : public Transport {
 public:
  explicit Mpi(std::function<void()> before_finalize)
      : session_([this, before = std::move(before_finalize)] {
          if (before) before();
          close();
        }),
        channels_(static_cast<std::size_t>(session_.size)) {}
  ~Mpi() override;

  Peer self() const override { return static_cast<Peer>(session_.rank); }
  std::size_t size() const override { return channels_.size(); }
  void start(Receiver& receiver) override;
  void queue(Peer to, Bytes head, Bytes tail) override { channel_to(to).push(FrameKind::DATA, head, tail); }
  void queue_block(Peer to, std::uint64_t key, Bytes block) override;
  void flush(Peer to) override;
  void await_room(Peer to) override {
    if (!channel_to(to).may_be_full.load(std::memory_order_relaxed)) return;
    flush(to);
    channel_to(to).await_room();
  }
  void drop(Peer peer) override {
    Channel& channel = channel_to(peer);
    const MutexLock lock(channel.mutex);
    channel.is_closed = has_dropped_ = true;
    channel.has_room.notify_all();
  }
  void poll() override {
    was_polled_.store(true, std::memory_order_relaxed);
    make_progress();
  }
  void close() override;

 private:
  struct Channel : SendQueue {
    MPI_Request request DEBRIEF_GUARDED_BY(mutex) = MPI_REQUEST_NULL;
    std::vector<MPI_Request> bodies DEBRIEF_GUARDED_BY(mutex);  // Those of blocks that are being sent.
    bool is_listed DEBRIEF_GUARDED_BY(mutex) = false;  // Its peer is in `unsent_` or in `being_sent_`.
  };

  Channel& channel_to(Peer to) {
    check_peer(*this, to);
    return channels_[to];
  }
  /// Makes one MPI call at a time. MPICH turns its own locking off at the start of `MPI_Finalize`, and we may
  /// still have to close the transport then.
  void call(auto function, auto... arguments) {
    const MutexLock lock(call_mutex_);
    function(arguments...);
  }
  /// Sends as many of the channel's batches as it can without waiting. Returns whether all have been sent,
  /// and its blocks too.
  bool advance(Channel& channel, Peer to) DEBRIEF_REQUIRES(channel.mutex);
  bool are_bodies_sent(Channel& channel) DEBRIEF_REQUIRES(channel.mutex);
  void list_as_unsent(Peer to);

  /// Each of these three returns whether it sent or received anything.
  bool make_progress();
  bool send_some() DEBRIEF_REQUIRES(progress_mutex_);
  bool receive_one() DEBRIEF_REQUIRES(progress_mutex_);
  void receive_body(Peer from, std::span<std::byte> room);

  /// The loop of the transport's thread.
  void run();
  void stop();
  void abandon();

  Session session_;
  std::vector<Channel> channels_;
  Mutex call_mutex_;

  Mutex mutex_;
  std::condition_variable woken_;
  std::vector<Peer> unsent_ DEBRIEF_GUARDED_BY(mutex_);  // Peers whose frames a flush has left queued.
  std::atomic<bool> has_unsent_{false};
  bool is_in_long_sleep_ DEBRIEF_GUARDED_BY(mutex_) = false;
  std::atomic<bool> is_closing_{false};
  std::atomic<bool> is_stopping_{false};
  std::atomic<bool> has_dropped_{false};
  std::atomic<bool> was_polled_{false};  // Another thread has called `poll` since `run` last looked.

  Mutex progress_mutex_;  // Held by the one thread that is sending and receiving.
  Receiver* receiver_ DEBRIEF_GUARDED_BY(progress_mutex_) = nullptr;
  Buffer received_ DEBRIEF_GUARDED_BY(progress_mutex_);
  std::vector<Peer> being_sent_ DEBRIEF_GUARDED_BY(progress_mutex_);  // Taken over from `unsent_`.
  // The peers that have closed, and this process.
  std::size_t closed_ DEBRIEF_GUARDED_BY(progress_mutex_) = 1;

  std::thread thread_;
};

Mpi::~Mpi() {
  if (is_closing_) return;
  abandon();
  // The buffers are leaked, since MPI may still read them. The job is about to end anyway.
  static_cast<void>(new (std::nothrow) std::vector<Channel>(std::move(channels_)));
}

void Mpi::start(Receiver& receiver) {
  const MutexLock lock(progress_mutex_);
  receiver_ = &receiver;
  thread_ = std::thread([this] { run(); });
  pthread_setname_np(thread_.native_handle(), "dbf-mpi");
}

// The body is sent before its announcement, so a receiver that has read that never waits for a send to begin.
void Mpi::queue_block(Peer to, std::uint64_t key, Bytes block) {
  Channel& channel = channel_to(to);
  const MutexLock lock(channel.mutex);
  if (channel.is_closed) return;
  MPI_Request& request = channel.bodies.emplace_back(MPI_REQUEST_NULL);
  const Bytes body = channel.gathering.announce_block(key, block);
  call(MPI_Isend, body.data(), static_cast<int>(body.size()), MPI_BYTE, to, body_tag, session_.communicator,
       &request);
}

void Mpi::flush(Peer to) {
  Channel& channel = channel_to(to);
  const MutexLock lock(channel.mutex);
  if (channel.gathering.empty() || (channel.is_worth_sending_now() && advance(channel, to))) return;
  if (!std::exchange(channel.is_listed, true)) list_as_unsent(to);
}

bool Mpi::advance(Channel& channel, Peer to) {
  for (;;) {
    if (!channel.sending.empty()) {
      int is_sent = 0;
      call(MPI_Test, &channel.request, &is_sent, MPI_STATUS_IGNORE);
      if (is_sent == 0) return false;
      channel.sending.clear();
      channel.has_room.notify_all();
    }
    if (channel.gathering.empty()) return are_bodies_sent(channel);
    std::swap(channel.sending, channel.gathering);
    channel.was_answered.store(false, std::memory_order_relaxed);
    call(MPI_Isend, channel.sending.bytes().data(), static_cast<int>(channel.sending.size() / word),
         MPI_UINT64_T, to, tag, session_.communicator, &channel.request);
    channel.last_send = steady_clock::now();
  }
}

bool Mpi::are_bodies_sent(Channel& channel) {
  std::vector<MPI_Request>& bodies = channel.bodies;
  auto unsent = bodies.begin();
  for (; unsent != bodies.end(); ++unsent) {
    int is_sent = 0;
    call(MPI_Test, &*unsent, &is_sent, MPI_STATUS_IGNORE);
    if (is_sent == 0) break;
  }
  bodies.erase(bodies.begin(), unsent);
  return bodies.empty();
}

void Mpi::list_as_unsent(Peer to) {
  const MutexLock lock(mutex_);
  unsent_.push_back(to);
  has_unsent_ = true;
  if (is_in_long_sleep_) woken_.notify_one();
}

bool Mpi::make_progress() {
  if (!progress_mutex_.try_lock()) return false;
  const MutexLock lock(progress_mutex_, std::adopt_lock);
  if (receiver_ == nullptr) return false;
  const bool has_sent = send_some();
  return receive_one() || has_sent;
}

bool Mpi::send_some() {
  if (has_unsent_.load(std::memory_order_relaxed)) {
    const MutexLock lock(mutex_);
    being_sent_.insert(being_sent_.end(), unsent_.begin(), unsent_.end());
    unsent_.clear();
    has_unsent_ = false;
  }
  return 0 != std::erase_if(being_sent_, [this](Peer to) {
           Channel& channel = channels_[to];
           const MutexLock lock(channel.mutex);
           channel.is_listed = !advance(channel, to);
           return !channel.is_listed;
         });
}

bool Mpi::receive_one() {
  int has_arrived = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  call(MPI_Improbe, MPI_ANY_SOURCE, tag, session_.communicator, &has_arrived, &message, &status);
  if (has_arrived == 0) return false;
  int words = 0;
  MPI_Get_count(&status, MPI_UINT64_T, &words);
  const std::size_t bytes = static_cast<std::size_t>(words) * word;
  call(MPI_Mrecv, received_.room(bytes).data(), words, MPI_UINT64_T, &message, MPI_STATUS_IGNORE);
  received_.grow(bytes);

  const auto from = static_cast<Peer>(status.MPI_SOURCE);
  channels_[from].was_answered.store(true, std::memory_order_relaxed);
  Receiver& receiver = *receiver_;
  try {
    bool has_peer_closed = false;
    Bytes rest = received_.bytes();
    while (const std::optional<Frame> frame = take_frame(rest)) {
      has_peer_closed |= frame->kind == FrameKind::END;
      if (frame->kind == FrameKind::DATA) receiver.receive(from, frame->payload);
      if (frame->kind == FrameKind::BLOCK) receive_body(from, accept_block(receiver, from, frame->payload));
    }
    if (has_peer_closed) ++closed_;
  } catch (const std::exception& error) {
    fmt::print(stderr, "debrief: what node {} sent was refused, which ends the job: {}\n", from,
               error.what());
    MPI_Abort(session_.communicator, 1);
  }
  receiver.end_batch();
  received_.clear();
  return true;
}

void Mpi::receive_body(Peer from, std::span<std::byte> room) {
  MPI_Status status;
  call(MPI_Recv, room.data(), static_cast<int>(room.size()), MPI_BYTE, from, body_tag, session_.communicator,
       &status);
  int bytes = 0;
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  if (std::cmp_not_equal(bytes, room.size())) throw Error("a block is shorter than was announced");
}

void Mpi::run() {
  for (auto last_event = steady_clock::now(); !is_stopping_;) {
    const bool was_polled = was_polled_.exchange(false, std::memory_order_relaxed);
    const bool has_progressed = !was_polled && make_progress();
    if (has_progressed || was_polled) last_event = steady_clock::now();
    if (is_closing_) {
      const MutexLock lock(progress_mutex_);
      if (closed_ == size() && being_sent_.empty() && !has_unsent_) return;
    }
    const auto idle_time = steady_clock::now() - last_event;
    if (!was_polled && idle_time < spin_time) {
      if (!has_progressed) std::this_thread::yield();
      continue;
    }
    const auto sleep_time = std::clamp<steady_clock::duration>(idle_time / 8, shortest_sleep, longest_sleep);
    MutexLock lock(mutex_);
    is_in_long_sleep_ = sleep_time > shortest_sleep;
    if (is_in_long_sleep_ && has_unsent_) continue;
    woken_.wait_for(lock, sleep_time);
    is_in_long_sleep_ = false;
  }
}

void Mpi::abandon() {
  is_stopping_ = true;
  stop();
  session_.abandon();
}

void Mpi::close() {
  if (has_dropped_) return abandon();
  if (is_closing_) return;
  for (Peer peer = 0; peer < size(); ++peer) {
    if (peer == self()) continue;
    channels_[peer].push(FrameKind::END);
    flush(peer);
  }
  is_closing_ = true;
  stop();
  session_.end();
}

void Mpi::stop() {
  woken_.notify_one();
  if (thread_.joinable()) thread_.join();
  const MutexLock lock(progress_mutex_);
  receiver_ = nullptr;
}

}  // namespace

std::unique_ptr<Transport> connect_mpi(std::function<void()> before_finalize) {
  return std::make_unique<Mpi>(std::move(before_finalize));
}

}  // namespace debrief::transport
