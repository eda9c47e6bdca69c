// Requests on work that some other executor runs.
#pragma once

#include <debrief/profiling/detail/body_probe.h>

#include <functional>
#include <memory>

#pragma GCC visibility push(default)

namespace debrief {

/// Names the sink of wrapped callables. One given by reference must outlive them.
class SinkRef {
 public:
  SinkRef(ResponseSink& sink) : sink_(std::shared_ptr<void>(), &sink) {}
  /// Throws `UsageError` if it is null.
  template <std::derived_from<ResponseSink> Sink>
  SinkRef(std::shared_ptr<Sink> sink) : sink_(std::move(sink)) {
    if (!sink_) throw UsageError("a sink cannot be null");
  }

  ResponseSink& get() const { return *sink_; }

 private:
  std::shared_ptr<ResponseSink> sink_;
};

namespace detail {
/// The requests on a wrapped callable and its copies. If no run has claimed it, its end settles them.
class Ticket;
/// Null if there is no request, or no memory, in which case the requests are dropped.
std::shared_ptr<Ticket> issue_ticket(SinkRef sink, std::string_view name,
                                     const ProfilingRequestSet& requests);
/// True for only one caller, who then makes the `MeasuredRun`.
bool claim(Ticket& ticket);

/// Measures from its construction until it fails or is destroyed, and then settles the ticket's requests.
class MeasuredRun {
 public:
  explicit MeasuredRun(std::shared_ptr<Ticket> ticket);
  MeasuredRun(const MeasuredRun&) = delete;
  MeasuredRun& operator=(const MeasuredRun&) = delete;
  ~MeasuredRun();

  /// For use in a catch block.
  void fail();

 private:
  /// Returns the time.
  Timestamp stop();

  const std::shared_ptr<Ticket> ticket_;  // Shared, since the call may destroy the wrapper.
  ProfilingMeasurementCollection collection_;
  BodyProbe probe_{collection_};
  Timestamp start_time_;
  bool has_stopped_ = false;
};
}  // namespace detail

/// A callable with requests attached. It takes and returns what `Function` does, and can be copied if that
/// can.
///
/// It is created now. Its first call is measured, and what that throws is reported and rethrown. If it is
/// destroyed without a call, it reports `CANCELLED`. Copies count as the same operation. The sink is called
/// on whichever thread calls or destroys it, and what the sink throws is written to stderr.
template <class Function>
class Profiled {
 public:
  /// Copies `requests`; with none, the wrapper does nothing. A name past `limits::data_bytes` is clipped.
  Profiled(SinkRef sink, std::string_view name, const ProfilingRequestSet& requests, Function function)
      : function_(std::move(function)), ticket_(detail::issue_ticket(std::move(sink), name, requests)) {}

  template <class... Arguments>
  std::invoke_result_t<Function&, Arguments...> operator()(Arguments&&... arguments) & {
    return call(function_, std::forward<Arguments>(arguments)...);
  }
  template <class... Arguments>
  std::invoke_result_t<Function, Arguments...> operator()(Arguments&&... arguments) && {
    return call(std::move(function_), std::forward<Arguments>(arguments)...);
  }
  template <class... Arguments>
  std::invoke_result_t<const Function&, Arguments...> operator()(Arguments&&... arguments) const& {
    return call(function_, std::forward<Arguments>(arguments)...);
  }

 private:
  template <class... Parts>
  decltype(auto) call(Parts&&... parts) const {
    if (!ticket_ || !detail::claim(*ticket_)) return std::invoke(std::forward<Parts>(parts)...);
    detail::MeasuredRun run(ticket_);
    try {
      return std::invoke(std::forward<Parts>(parts)...);
    } catch (...) {
      run.fail();
      throw;
    }
  }

  Function function_;
  std::shared_ptr<detail::Ticket> ticket_;
};

}  // namespace debrief

#pragma GCC visibility pop
