#include "tcp/link.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>

namespace debrief::transport {

namespace asio = boost::asio;
using boost::system::error_code;

Link::Link(Peer peer, asio::ip::tcp::socket socket, std::function<void()> on_end)
    : peer_(peer),
      socket_(std::move(socket)),
      executor_(socket_.get_executor()),
      batch_timer_(executor_),
      descriptor_(socket_.native_handle()),
      on_end_(std::move(on_end)) {
  error_code ignored;  // A broken connection shows at the first read.
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
}

void Link::flush() {
  const MutexLock lock(queue.mutex);
  if (is_writing_ || queue.gathering.empty()) return;
  if (!queue.is_closed && queue.is_worth_sending_now()) {
    // This bypasses Asio, whose socket only its own thread may use. After an error the bytes stay queued,
    // and that thread gets the same error.
    queue.was_answered.store(false, std::memory_order_relaxed);
    const Bytes bytes = queue.gathering.bytes();
    const ssize_t sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    queue.last_send = std::chrono::steady_clock::now();
    queue.gathering.drop_front(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
    if (queue.gathering.empty()) return queue.has_room.notify_all();
  }
  is_writing_ = true;
  asio::post(executor_, [this] { write_next(); });
}

void Link::send_block(std::uint64_t key, Bytes block) {
  const MutexLock lock(queue.mutex);
  if (queue.is_closed) return;
  Bytes body = queue.gathering.announce_block(key, block);
  if (!is_writing_) {
    const Bytes queued = queue.gathering.bytes();
    // The casts are safe, because `sendmsg` only reads. After an error, all goes as in `flush`.
    std::array parts{iovec{const_cast<std::byte*>(queued.data()), queued.size()},
                     iovec{const_cast<std::byte*>(body.data()), body.size()}};
    msghdr message{};
    message.msg_iov = parts.data();
    message.msg_iovlen = parts.size();
    const auto sent = static_cast<std::size_t>(
        std::max<ssize_t>(::sendmsg(descriptor_, &message, MSG_DONTWAIT | MSG_NOSIGNAL), 0));
    const std::size_t sent_of_queue = std::min(sent, queued.size());
    queue.gathering.drop_front(sent_of_queue);
    body = body.subspan(sent - sent_of_queue);
    queue.has_room.notify_all();
  }
  try {
    std::copy_n(body.data(), body.size(), queue.gathering.room(body.size()).data());
  } catch (const std::bad_alloc&) {
    ::shutdown(descriptor_, SHUT_RDWR);  // The peer would take later frames for the rest of the body.
    throw;
  }
  queue.gathering.grow(body.size());
  queue.may_be_full.store(queue.is_full(), std::memory_order_relaxed);
}

void Link::continue_writing() {
  constexpr std::size_t least_burst = 1024;
  // From this size on, copying costs more than the system call.
  constexpr std::size_t bulk = std::size_t{128} << 10U;
  constexpr std::chrono::microseconds gathering_time(50);
  bool should_gather = false;
  {
    const MutexLock lock(queue.mutex);
    should_gather = queue.sending.size() >= least_burst && queue.sending.size() < bulk &&
                    queue.gathering.size() < SendQueue::full_batch;
  }
  if (!should_gather) return write_next();
  batch_timer_.expires_after(gathering_time);
  batch_timer_.async_wait([this](error_code /*error*/) { write_next(); });
}

void Link::write_next() {
  Bytes bytes;  // They stay valid without the lock, since only this function changes `queue.sending`.
  {
    const MutexLock lock(queue.mutex);
    queue.sending.clear();
    std::swap(queue.sending, queue.gathering);
    is_writing_ = !queue.sending.empty();
    queue.last_send = std::chrono::steady_clock::now();
    queue.has_room.notify_all();
    bytes = queue.sending.bytes();
  }
  if (bytes.empty()) return end_if_closed();
  const auto all_at_once = [](error_code error, std::size_t /*done*/) { return error ? 0 : SIZE_MAX; };
  asio::async_write(socket_, asio::buffer(bytes.data(), bytes.size()), all_at_once,
                    // After an error the read fails too, once it has delivered all that did arrive.
                    [this](error_code /*error*/, std::size_t /*bytes*/) { continue_writing(); });
}

void Link::start(Receiver& receiver) {
  receiver_ = &receiver;
  read_next();
}

void Link::read_next() {
  const auto [first, second] = reader_.room();
  const std::array room{asio::buffer(first.data(), first.size()), asio::buffer(second.data(), second.size())};
  socket_.async_read_some(room, [this](error_code error, std::size_t bytes) {
    if (!socket_.is_open()) return;
    if (error) return lose(error == asio::error::eof ? "it closed its connection" : error.message());
    silent_ticks_ = 0;
    queue.was_answered.store(true, std::memory_order_relaxed);
    try {
      reader_.deliver(bytes, *receiver_);
      receiver_->end_batch();
      read_next();
    } catch (const std::exception& failure) {
      receiver_->end_batch();
      return lose(fmt::format("what it sent was refused: {}", failure.what()));
    }
    end_if_closed();
  });
}

void Link::tick(int most_silent_ticks) {
  if (!socket_.is_open()) return;
  // A peer that has closed sends no heartbeats, so its silence counts only once we have closed too. That
  // bounds the time that it may take to read our last frames.
  bool is_awaited = !reader_.has_ended();
  if (!is_awaited) {
    const MutexLock lock(queue.mutex);
    is_awaited = queue.is_closed;
  }
  if (receiver_ != nullptr && is_awaited && ++silent_ticks_ > most_silent_ticks)
    return lose("it was silent for too long");
  queue.push(FrameKind::HEARTBEAT);
  flush();
}

void Link::lose(std::string_view cause) {
  if (!socket_.is_open()) return;  // The receiver has dropped the peer.
  end();
  if (!reader_.has_ended()) receiver_->lose(peer_, cause);
  on_end_();
}

void Link::drop() {
  if (!socket_.is_open()) return;
  end();
  on_end_();
}

void Link::end_if_closed() {
  if (!reader_.has_ended() || !socket_.is_open()) return;
  if (const MutexLock lock(queue.mutex); !queue.is_closed || is_writing_ || !queue.gathering.empty()) return;
  end();
  on_end_();
}

void Link::end() {
  const MutexLock lock(queue.mutex);
  queue.is_closed = true;
  queue.gathering = {};
  queue.has_room.notify_all();
  error_code ignored;
  socket_.close(ignored);
}

}  // namespace debrief::transport
