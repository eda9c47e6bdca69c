#pragma once

#include <debrief/transport.h>

#include <condition_variable>
#include <deque>
#include <mutex>

using namespace debrief::transport;
using namespace std::chrono_literals;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

/// What other threads report, in order.
template <class T>
class Reports {
 public:
  void push(T item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
    arrived_.notify_all();
  }
  /// Blocks until there is one.
  T next() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return !items_.empty(); });
    T item = std::move(items_.front());
    items_.pop_front();
    return item;
  }
  std::size_t size() {
    const std::lock_guard lock(mutex_);
    return items_.size();
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<T> items_;
};

struct Inbox final : Receiver {
  struct Frame {
    Peer from;
    std::string bytes;
    bool was_aligned;
  };

  void receive(Peer from, Bytes frame) override {
    if (on_frame) on_frame(from, frame);
    frames.push({from,
                 {reinterpret_cast<const char*>(frame.data()), frame.size()},
                 reinterpret_cast<std::uintptr_t>(frame.data()) % 8 == 0});
  }
  void lose(Peer peer, std::string_view cause) override {
    losses.push(std::to_string(peer) + ": " + std::string(cause));
  }
  std::byte* place_block(Peer from, std::uint64_t key, std::size_t bytes) override {
    return on_block ? on_block(key, bytes) : Receiver::place_block(from, key, bytes);
  }

  std::function<void(Peer, Bytes)> on_frame;
  std::function<std::byte*(std::uint64_t key, std::size_t bytes)> on_block;
  Reports<Frame> frames;
  Reports<std::string> losses;
};
