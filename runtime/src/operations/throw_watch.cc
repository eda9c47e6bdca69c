// The type_info of ThrowWatch. This file must not name that type, or the two symbols would clash.
#include <debrief/profiling/this_task.h>

#include <boost/stacktrace/stacktrace.hpp>
#include <typeinfo>

#include <debrief/profiling/host/responses.h>
#include "base/profiler.h"
#include "operations/activation.h"

#if defined(__GLIBCXX__)
namespace debrief::detail {

class ThrowWatchType final : public std::type_info {
 public:
  ThrowWatchType() noexcept : std::type_info("N7debrief6detail10ThrowWatchE") {}

  bool __do_catch(const std::type_info* /*thrown*/, void** /*object*/, unsigned /*outer*/) const override {
    constexpr std::size_t deepest = 128;
    if (TaskActivation::current() != nullptr &&
        this_task::wants_measurement<ProfilingMeasurements::OperationBacktrace>()) {
      TaskActivation& activation = *TaskActivation::current();
      activation.throw_site.clear();
      if_memory_allows([&] {
        for (const boost::stacktrace::frame& frame : boost::stacktrace::stacktrace(0, deepest)) {
          if (!frame.empty())
            activation.throw_site.push_back(reinterpret_cast<std::uintptr_t>(frame.address()));
        }
      });
    }
    return false;
  }
};

// Made before, and so destroyed after, any runtime that is a static object.
extern const ThrowWatchType throw_watch_type asm("_ZTIN7debrief6detail10ThrowWatchE");
[[gnu::init_priority(101)]] const ThrowWatchType throw_watch_type;

}  // namespace debrief::detail
#endif
