#include <debrief/runtime/detail/symbols.h>
#include <unistd.h>

// Boost 1.74's Asio uses it without including it.
#include <utility>

#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/stacktrace/frame.hpp>
#include <future>
#include <mutex>
#include "base/process_threads.h"

namespace debrief::detail {
namespace {

/// Boost reads the debug information once for each thread that asks, and never frees those tens of megabytes.
/// So one thread asks, for the life of the process. A forked child needs its own.
boost::asio::thread_pool& asker() {
  static std::mutex mutex;
  static boost::asio::thread_pool* pool = nullptr;
  static pid_t owner = 0;
  const std::lock_guard lock(mutex);
  if (owner != getpid()) {
    pool = new boost::asio::thread_pool(1);
    post(*pool, [] { pthread_setname_np(pthread_self(), symbol_thread_name); });
  }
  owner = getpid();
  return *pool;
}

}  // namespace

std::string symbol_of_return_address(std::uintptr_t address) {
  // The address itself may already belong to the next line, or after a throw to the next function.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const boost::stacktrace::frame frame(reinterpret_cast<const void*>(address - 1));
  return post(asker(), std::packaged_task<std::string()>([frame] { return to_string(frame); })).get();
}

}  // namespace debrief::detail
