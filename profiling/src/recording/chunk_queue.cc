#include "recording/chunk_queue.h"

#include <fmt/format.h>
#include <poll.h>

#include <cstring>

#include "recording/format.h"

namespace debrief::detail {
namespace {

constexpr std::size_t most_waiting_bytes = std::size_t{32} << 20U;
/// What the program may spend in all on waiting for a stream: this much, and a share of the time so far.
constexpr std::chrono::seconds wait_allowance{1};
constexpr int wait_share = 20;
constexpr std::chrono::seconds longest_drain{30};

std::chrono::steady_clock::time_point steady_now() { return std::chrono::steady_clock::now(); }

}  // namespace

void ChunkQueue::push(std::string chunk, std::uint64_t responses) {
  {
    const MutexLock lock(mutex_);
    if (stage_ == Stage::OPEN && bytes_ < most_waiting_bytes) {
      if (chunks_.empty()) last_progress_ = steady_now();
      chunks_.push_back({std::move(chunk), responses});
      bytes_ += chunks_.back().bytes.size();
      return woken_.notify_one();
    }
  }
  drop(responses, "it does not keep up with the program");
}

void ChunkQueue::drop(std::uint64_t responses, std::string_view cause) {
  dropped_ += responses;
  if (has_warned_.exchange(true)) return;
  try_to_warn([&] {
    return fmt::format("cannot write to the recording {:?}: {}; the program goes on", path_, cause);
  });
}

/// Writes the oldest chunk. Returns false if there is none, or the file would not take all of it.
bool ChunkQueue::send_first() {
  MutexLock lock(mutex_);
  if (chunks_.empty() || stage_ == Stage::ABANDONED) return false;
  const Chunk& chunk = chunks_.front();
  lock.unlock();
  std::string_view rest = std::string_view(chunk.bytes).substr(first_bytes_written_);
  const std::size_t size = rest.size();
  const std::error_code error = file_.write(rest);
  const bool is_settled = error || rest.empty();
  first_bytes_written_ = is_settled ? 0 : chunk.bytes.size() - rest.size();
  if (error) drop(chunk.responses, std::strerror(error.value()));

  lock.lock();
  if (is_settled || rest.size() != size) last_progress_ = steady_now();
  if (!is_settled) return false;
  bytes_ -= chunk.bytes.size();
  chunks_.pop_front();
  ++chunks_settled_;
  progressed_.notify_all();
  return true;
}

/// Writes the chunks that are waiting now, but not later ones, so that other threads cannot keep the caller
/// for ever. Returns false if another thread has the file, or the file would not take them all.
bool ChunkQueue::send(bool may_pause) {
  const std::unique_lock file_lock(file_mutex_, std::try_to_lock);
  if (!file_lock.owns_lock()) {
    if (may_pause) poll(nullptr, 0, 1);
    return false;
  }
  MutexLock lock(mutex_);
  const Stage stage = stage_;
  std::size_t left = stage != Stage::ABANDONED ? chunks_.size() : 0;
  lock.unlock();
  while (left != 0 && send_first()) --left;
  if (left != 0) {
    if (may_pause) file_.await_room();
    return false;
  }
  stage == Stage::OPEN ? file_.send_heartbeat() : close_file();
  return true;
}

void ChunkQueue::close_file() {
  if (const std::error_code error = file_.close()) {
    try_to_warn([&] {
      return fmt::format("cannot close the recording {:?}: {}; it may lack anything", path_, error.message());
    });
  }
  const MutexLock lock(mutex_);
  if (stage_ == Stage::CLOSING) stage_ = Stage::CLOSED;
  progressed_.notify_all();
}

void ChunkQueue::serve(const std::stop_token& stop, std::chrono::nanoseconds rest) {
  if (!send(true)) return;
  MutexLock lock(mutex_);
  const auto has_work = [this] {
    mutex_.assume_held();
    return is_woken_ || stage_ == Stage::CLOSING || (stage_ == Stage::OPEN && !chunks_.empty());
  };
  woken_.wait_for(lock, stop, rest, has_work);
  is_woken_ = false;
}

void ChunkQueue::wake_server() {
  const MutexLock lock(mutex_);
  is_woken_ = true;
  woken_.notify_one();
}

template <class IsDone, class Deadline>
bool ChunkQueue::await(IsDone is_done, Deadline deadline) {
  for (;;) {
    const bool has_sent = !is_served() && send(false);
    MutexLock lock(mutex_);
    if (is_done()) return true;
    if (stage_ == Stage::ABANDONED || steady_now() >= deadline()) return false;
    if (!has_sent) progressed_.wait_for(lock, std::chrono::milliseconds(1));
  }
}

void ChunkQueue::keep_up() {
  Time since = steady_now();
  await(
      [this] {
        mutex_.assume_held();
        return bytes_ < most_waiting_bytes / 2;
      },
      [&] {
        mutex_.assume_held();
        if (!file_.is_stream()) return last_progress_ + stall_time;
        const Time now = steady_now();
        const auto left = wait_allowance + (now - opened_) / wait_share - waited_for_room_;
        if (left.count() > 0) waited_for_room_ += now - std::exchange(since, now);
        return now + left;
      });
}

void ChunkQueue::flush() {
  MutexLock lock(mutex_);
  const std::uint64_t target = chunks_settled_ + chunks_.size();
  lock.unlock();
  const Time start = steady_now();
  await(
      [&] {
        mutex_.assume_held();
        return chunks_settled_ >= target;
      },
      [&] {
        mutex_.assume_held();
        return std::min(last_progress_, start) + stall_time;
      });
}

void ChunkQueue::drain() {
  const Time start = steady_now();
  if (await(
          [this] {
            mutex_.assume_held();
            return chunks_.empty() && stage_ != Stage::CLOSING;
          },
          [&] {
            mutex_.assume_held();
            return std::min(std::max(last_progress_, start) + stall_time, start + longest_drain);
          }))
    return;
  std::uint64_t responses = 0;
  {
    const MutexLock lock(mutex_);
    if (std::exchange(stage_, Stage::ABANDONED) == Stage::ABANDONED) return;
    for (const Chunk& chunk : chunks_) responses += chunk.responses;
  }
  drop(responses, "it has stalled, or nothing reads it");
}

void ChunkQueue::close() {
  drain();
  {
    const MutexLock lock(mutex_);
    if (stage_ == Stage::OPEN) stage_ = Stage::CLOSING;
    woken_.notify_one();
  }
  drain();
}

}  // namespace debrief::detail
