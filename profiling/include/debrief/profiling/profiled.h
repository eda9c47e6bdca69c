/// @file
/// Requests on work that some other executor runs.
///
///     Mailbox mailbox([](const ProfilingResponse& response) { std::cout << response; });
///     pool.submit(Profiled(mailbox, "parse", Mailbox::requests<OperationTimeline>(), [] { parse(); }));
#pragma once

#include <debrief/profiling/host/operation.h>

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

/// What a wrapped callable can say about itself. Write it in the call, as in `{.size = n, .tags = {{"i",
/// i}}}`.
struct CallableOptions {
  std::optional<double> size{};  ///< These two become `OperationTags`.
  std::initializer_list<Tag> tags{};
  SourceLocation source = SourceLocation::current();
};

namespace detail {
/// The operation that a wrapped callable and its copies share.
struct CallableState;
/// Null if nothing is to be measured, and if there is no memory, in which case the requests are dropped.
std::shared_ptr<CallableState> make_callable_state(SinkRef sink, std::string_view name,
                                                   const ProfilingRequestSet& requests,
                                                   const CallableOptions& options);
/// The operation, for the first caller only. Null for all later ones.
hosting::ProfiledOperation* claim_first_call(CallableState& state);
}  // namespace detail

/// A callable with requests attached. It takes and returns what `Function` does, and can be copied if that
/// can.
///
/// It is created now. Its first call is measured, and what that throws is reported and rethrown. If it is
/// destroyed without a call, it reports `CANCELLED`. Copies count as the same operation. The sink is called
/// on whichever thread calls or destroys it, and what the sink throws is written to stderr.
///
/// If `DEBRIEF_RECORD` names a file, as under `debrief run`, it is recorded there too.
template <class Function>
class Profiled {
 public:
  /// Copies `requests`, which may be empty. A name past `limits::data_bytes` is clipped.
  Profiled(SinkRef sink, std::string_view name, const ProfilingRequestSet& requests, Function function,
           const CallableOptions& options = {})
      : function_(std::move(function)),
        state_(detail::make_callable_state(std::move(sink), name, requests, options)) {}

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
    hosting::ProfiledOperation* const operation = state_ ? detail::claim_first_call(*state_) : nullptr;
    if (operation == nullptr) return std::invoke(std::forward<Parts>(parts)...);
    const std::shared_ptr<detail::CallableState> kept = state_;  // The call may destroy the wrapper.
    return operation->run([&]() -> decltype(auto) { return std::invoke(std::forward<Parts>(parts)...); });
  }

  Function function_;
  std::shared_ptr<detail::CallableState> state_;
};

}  // namespace debrief

#pragma GCC visibility pop
