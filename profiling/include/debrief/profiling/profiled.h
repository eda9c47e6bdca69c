/// @file
/// Requests on work that some other executor runs.
///
///     Mailbox mailbox([](const ProfilingResponse& response) { std::cout << response; });
///     pool.submit(Profiled(mailbox, "parse", Mailbox::requests<OperationTimeline>(), [] { parse(); }));
///
/// A program that says what each callable depends on, and where it waits, gets a critical path:
///
///     Profiled load("load", read_input, {.after = {}});
///     Profiled solve("solve", run_solver, {.after = {load.id()}});
///     ...
///     profiled_wait([&] { pool.join(); });
#pragma once

#include <debrief/profiling/callable_id.h>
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

/// What a wrapped callable can say about itself. Write it in the call, as in
/// `{.size = n, .tags = {{"i", i}}}`.
struct CallableOptions {
  std::optional<double> size{};  ///< These two become `OperationTags`.
  std::initializer_list<Tag> tags{};
  /// All the callables that must end before it can start; `{}` says that there is none. This only describes
  /// the program, and delays nothing. A recording has a critical path only if every callable gives it.
  CallableIds after = CallableIds::unknown();
  SourceLocation source = SourceLocation::current();
};

namespace detail {

/// The sink of callables that have no requests.
ResponseSink& no_sink();
/// Null if nothing is to be measured, and if there is no memory, in which case the requests are dropped.
std::shared_ptr<CallableState> make_callable_state(SinkRef sink, std::string_view name,
                                                   const ProfilingRequestSet& requests,
                                                   const CallableOptions& options);
/// True for the first caller only.
bool claim_first_call(CallableState& state);
/// `state` may be null.
CallableId id_of_callable(CallableState* state);
/// For an executor that says that its handlers depend on nothing unnamed. Inside a wait, a handler comes from
/// the scheduler itself, so the recording's graph is then marked as incomplete.
void check_handler_origin();

/// Something that wraps callables and waits for them: a running callable, or a thread outside any.
struct CallableCaller {
  bool is_waiting() const { return wait_start != INVALID_TIMESTAMP; }

  CallableState* state = nullptr;  ///< These three are null for a thread.
  hosting::Execution* execution = nullptr;
  /// The callable that started before this one on the thread, and has not ended.
  CallableCaller* older = nullptr;
  /// In a recording, the merge of the callables that it has wrapped since it last waited for them all, and of
  /// those that they wrap.
  EventId wrapped{};
  Timestamp wait_start = INVALID_TIMESTAMP;
};

/// The first call of a callable, while it lasts.
class CallableCall {
 public:
  explicit CallableCall(std::shared_ptr<CallableState> state);
  CallableCall(const CallableCall&) = delete;
  CallableCall& operator=(const CallableCall&) = delete;
  ~CallableCall();

  /// For use in a catch block.
  void end_with_exception();

 private:
  const std::shared_ptr<CallableState> state_;  // The call may destroy the wrapper.
  hosting::Execution execution_;
  CallableCaller caller_;
  bool has_thrown_ = false;
};

/// A call of `profiled_wait`, while it lasts.
class CallableWait {
 public:
  /// `awaited` must outlive it. Null stands for what the caller has wrapped.
  explicit CallableWait(const CallableIds* awaited);
  CallableWait(const CallableWait&) = delete;
  CallableWait& operator=(const CallableWait&) = delete;
  ~CallableWait();

 private:
  const CallableIds* awaited_;
  CallableCaller* caller_;  // Null if the wait is not measured.
  hosting::Host* host_ = nullptr;
};

}  // namespace detail

/// A callable with requests attached. It takes and returns what `Function` does, and can be copied if that
/// can.
///
/// It is created now, by the callable that the thread is running, if there is one. Its first call is
/// measured, and what that throws is reported and rethrown. If it is destroyed without a call, it reports
/// `CANCELLED`. Copies count as the same operation. The sink is called on whichever thread calls or destroys
/// it, and what the sink throws is written to stderr.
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
  /// With no requests. It is measured only if it is recorded.
  Profiled(std::string_view name, Function function, const CallableOptions& options = {})
      : Profiled(detail::no_sink(), name, {}, std::move(function), options) {}

  /// For the `after` of other callables, and for `profiled_wait`. Take it before moving the callable away.
  CallableId id() const { return detail::id_of_callable(state_.get()); }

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
    if (!state_ || !detail::claim_first_call(*state_)) return std::invoke(std::forward<Parts>(parts)...);
    detail::CallableCall first_call(state_);
    try {
      return std::invoke(std::forward<Parts>(parts)...);
    } catch (...) {
      first_call.end_with_exception();
      throw;
    }
  }

  Function function_;
  std::shared_ptr<detail::CallableState> state_;
};

/// Calls `block`, which waits for the callables `awaited`, as `future.get()` might, and returns its result.
/// The time does not count as the caller's running, and what the caller does next depends on those callables.
/// The caller is a wrapped callable, or a thread outside any. Its thread may run other callables meanwhile.
template <class Block>
decltype(auto) profiled_wait(const CallableIds& awaited, Block&& block) {
  const detail::CallableWait wait(&awaited);
  return std::invoke(std::forward<Block>(block));
}

/// The same for a `block` such as `group.wait()` or `pool.join()`. It waits for all the callables that the
/// caller has wrapped, for those that they wrap, and so on.
template <class Block>
decltype(auto) profiled_wait(Block&& block) {
  const detail::CallableWait wait(nullptr);
  return std::invoke(std::forward<Block>(block));
}

}  // namespace debrief

#pragma GCC visibility pop
