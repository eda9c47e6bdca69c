#include <debrief/profiling/mutex.h>
#include <debrief/runtime/detail/symbols.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <unistd.h>

// Boost 1.74's Asio uses <utility> without including it.
#include <utility>

#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/stacktrace/frame.hpp>
#include <future>
#include "base/process_threads.h"

#ifdef DEBRIEF_USES_ADDR2LINE
#include <boost/stacktrace/detail/location_from_symbol.hpp>
// It needs the one above.
#include <boost/stacktrace/detail/addr2line_impls.hpp>
#endif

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

std::string name_of_frame(const boost::stacktrace::frame& frame) {
#ifdef DEBRIEF_USES_ADDR2LINE
  // Boost would look a library's offset up in the program's file, and name some unrelated function.
  Dl_info place{};
  Dl_info program{};
  if (dladdr(frame.address(), &place) != 0 &&
      dladdr(reinterpret_cast<const void*>(getauxval(AT_PHDR)), &program) != 0 &&
      place.dli_fbase != program.dli_fbase) {
    const std::string offset = fmt::format(
        "{:#x}", static_cast<const char*>(frame.address()) - static_cast<const char*>(place.dli_fbase));
    const boost::stacktrace::detail::addr2line_pipe answer("-Cfpe", place.dli_fname, offset.c_str());
    std::string line;
    for (int next = 0; answer != nullptr && (next = std::fgetc(answer)) != EOF && next != '\n';)
      line += static_cast<char>(next);
    if (line.empty() || line.starts_with('?')) return fmt::format("{} in {}", offset, place.dli_fname);
    return line.substr(0, std::min(line.find(" at ??"), line.find(" (discriminator")));
  }
#endif
  return to_string(frame);
}

}  // namespace

std::string symbol_of_return_address(std::uintptr_t address) {
  // Look up the byte before the return address. The address itself may belong to the next line or, after a
  // throw, to the next function.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const boost::stacktrace::frame frame(reinterpret_cast<const void*>(address - 1));
  return post(symbol_lookup_thread(),
              std::packaged_task<std::string()>([frame] { return name_of_frame(frame); }))
      .get();
}

}  // namespace debrief::detail
