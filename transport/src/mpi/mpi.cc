// The MPI transport: each batch of frames is one message. MPI has no way to sleep until one arrives, so a
// thread polls, less and less often while nothing happens.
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

constexpr std::size_t word = sizeof(std::uint64_t);  // Counting these lets a message pass 2 GiB.
constexpr int tag = 0;
constexpr auto eager_time = 400us;  // Longer than a peer's nap, or the two would take turns at napping.
constexpr auto shortest_nap = 200us;
constexpr auto longest_nap = 2ms;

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
  void flush(Peer to) override;
  void await_room(Peer to) override {
    if (!channel_to(to).may_be_full.load(std::memory_order_relaxed)) return;
    flush(to);
    channel_to(to).await_room();
  }
  void drop(Peer peer) override {
    Channel& channel = channel_to(peer);
    const std::lock_guard lock(channel.mutex);
    channel.is_closed = has_dropped_ = true;
    channel.has_room.notify_all();
  }
  void poll() override {
    was_lent_a_thread_.store(true, std::memory_order_relaxed);
    make_progress();
  }
  void close() override;

 private:
  struct Channel : SendQueue {
    MPI_Request request = MPI_REQUEST_NULL;
    bool is_listed = false;  // Among `unsent_`, or in the hands of the thread that is making progress.
  };

  Channel& channel_to(Peer to) {
    check_peer(*this, to);
    return channels_[to];
  }
  /// One call at a time, since MPICH turns its own locks off before its `MPI_Finalize` has us close.
  void call(auto function, auto... arguments) {
    const std::lock_guard lock(call_mutex_);
    function(arguments...);
  }
  /// Needs the channel's lock. Returns whether all of its frames have gone.
  bool advance(Peer to);
  void list_as_unsent(Peer to);

  /// These three return whether anything happened.
  bool make_progress();
  bool send_some();
  bool receive_one();
  void run();
  void stop();
  void abandon();

  Session session_;
  std::vector<Channel> channels_;
  std::mutex call_mutex_;

  std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<Peer> unsent_;
  std::atomic<bool> has_unsent_{false};
  bool is_in_long_nap_ = false;
  std::atomic<bool> is_closing_{false};
  std::atomic<bool> is_stopping_{false};
  std::atomic<bool> has_dropped_{false};
  std::atomic<bool> was_lent_a_thread_{false};

  std::mutex progress_mutex_;  // Guards the next four.
  Receiver* receiver_ = nullptr;
  Buffer received_;
  std::vector<Peer> in_hand_;
  std::size_t closed_ = 1;

  std::thread thread_;
};

Mpi::~Mpi() {
  if (is_closing_) return;
  abandon();
  // MPI may yet read the buffers, and the job is about to end.
  static_cast<void>(new (std::nothrow) std::vector<Channel>(std::move(channels_)));
}

void Mpi::start(Receiver& receiver) {
  const std::lock_guard lock(progress_mutex_);
  receiver_ = &receiver;
  thread_ = std::thread([this] { run(); });
  pthread_setname_np(thread_.native_handle(), "dbf-mpi");
}

void Mpi::flush(Peer to) {
  Channel& channel = channel_to(to);
  const std::lock_guard lock(channel.mutex);
  if (channel.gathering.empty() || (channel.is_worth_sending_now() && advance(to))) return;
  if (!std::exchange(channel.is_listed, true)) list_as_unsent(to);
}

bool Mpi::advance(Peer to) {
  Channel& channel = channels_[to];
  for (;;) {
    if (!channel.sending.empty()) {
      int is_sent = 0;
      call(MPI_Test, &channel.request, &is_sent, MPI_STATUS_IGNORE);
      if (is_sent == 0) return false;
      channel.sending.clear();
      channel.has_room.notify_all();
    }
    if (channel.gathering.empty()) return true;
    std::swap(channel.sending, channel.gathering);
    channel.was_answered.store(false, std::memory_order_relaxed);
    call(MPI_Isend, channel.sending.bytes().data(), static_cast<int>(channel.sending.size() / word),
         MPI_UINT64_T, to, tag, session_.communicator, &channel.request);
    channel.last_send = steady_clock::now();
  }
}

void Mpi::list_as_unsent(Peer to) {
  const std::lock_guard lock(mutex_);
  unsent_.push_back(to);
  has_unsent_ = true;
  if (is_in_long_nap_) woken_.notify_one();
}

bool Mpi::make_progress() {
  const std::unique_lock lock(progress_mutex_, std::try_to_lock);
  if (!lock || receiver_ == nullptr) return false;
  const bool has_sent = send_some();
  return receive_one() || has_sent;
}

bool Mpi::send_some() {
  if (has_unsent_.load(std::memory_order_relaxed)) {
    const std::lock_guard lock(mutex_);
    in_hand_.insert(in_hand_.end(), unsent_.begin(), unsent_.end());
    unsent_.clear();
    has_unsent_ = false;
  }
  return 0 != std::erase_if(in_hand_, [this](Peer to) {
           const std::lock_guard lock(channels_[to].mutex);
           channels_[to].is_listed = !advance(to);
           return !channels_[to].is_listed;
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
  try {
    for_each_frame(received_.bytes(), [&](FrameKind kind, Bytes payload) {
      if (kind == FrameKind::END) ++closed_;
      if (kind == FrameKind::DATA) receiver_->receive(from, payload);
    });
  } catch (const std::exception& error) {
    fmt::print(stderr, "debrief: what node {} sent was refused, which ends the job: {}\n", from,
               error.what());
    MPI_Abort(session_.communicator, 1);
  }
  receiver_->end_batch();
  received_.clear();
  return true;
}

void Mpi::run() {
  for (auto last_event = steady_clock::now(); !is_stopping_;) {
    const bool is_relieved = was_lent_a_thread_.exchange(false, std::memory_order_relaxed);
    const bool has_moved = !is_relieved && make_progress();
    if (has_moved || is_relieved) last_event = steady_clock::now();
    if (is_closing_) {
      const std::lock_guard lock(progress_mutex_);
      if (closed_ == size() && in_hand_.empty() && !has_unsent_) return;
    }
    const auto idle_time = steady_clock::now() - last_event;
    if (!is_relieved && idle_time < eager_time) {
      if (!has_moved) std::this_thread::yield();
      continue;
    }
    const auto nap = std::clamp<steady_clock::duration>(idle_time / 8, shortest_nap, longest_nap);
    std::unique_lock lock(mutex_);
    is_in_long_nap_ = nap > shortest_nap;
    if (is_in_long_nap_ && has_unsent_) continue;
    woken_.wait_for(lock, nap);
    is_in_long_nap_ = false;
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
  const std::lock_guard lock(progress_mutex_);
  receiver_ = nullptr;
}

}  // namespace

std::unique_ptr<Transport> connect_mpi(std::function<void()> before_finalize) {
  return std::make_unique<Mpi>(std::move(before_finalize));
}

}  // namespace debrief::transport
