#include <debrief/profiling/mutex.h>
#include <debrief/runtime/detail/symbols.h>
#include <unistd.h>

// Boost 1.74's Asio uses <utility> without including it.
#include <utility>

#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/stacktrace/frame.hpp>
#include <future>
#include "base/process_threads.h"

namespace debrief::detail {
namespace {

/// Boost reads the debug information once for each thread that looks up a symbol, and never frees those tens
/// of megabytes. So a single thread does all look-ups, for the life of the process. A forked child starts its
/// own.
boost::asio::thread_pool& symbol_lookup_thread() {
  static Mutex mutex;
  static boost::asio::thread_pool* pool DEBRIEF_GUARDED_BY(mutex) = nullptr;
  static pid_t owner DEBRIEF_GUARDED_BY(mutex) = 0;
  const MutexLock lock(mutex);
  if (owner != getpid()) {
    pool = new boost::asio::thread_pool(1);
    post(*pool, [] { pthread_setname_np(pthread_self(), symbol_thread_name); });
  }
  owner = getpid();
  return *pool;
}

}  // namespace

std::string symbol_of_return_address(std::uintptr_t address) {
  // Look up the byte before the return address. The address itself may belong to the next line or, after a
  // throw, to the next function.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const boost::stacktrace::frame frame(reinterpret_cast<const void*>(address - 1));
  return post(symbol_lookup_thread(), std::packaged_task<std::string()>([frame] { return to_string(frame); }))
      .get();
}

}  // namespace debrief::detail
