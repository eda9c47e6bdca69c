// The program's own requests, from their scopes and standing requests to the tasks that carry them.
#pragma once

#include <debrief/openmp.h>
#include <debrief/profiling/host/sampler.h>

#include <boost/container/small_vector.hpp>

namespace debrief::openmp {

class Session;

/// The requests of one `RequestScope` or `StandingRequest`, and their sink.
struct Subscription {
  /// Throws `std::bad_alloc`.
  Subscription(SinkRef its_sink, const ProfilingRequestSet& given);

  SinkRef sink;
  ProfilingRequestSet requests;
  ProfilingRequestSet empty_requests;         ///< Those that name no measurement, and so are settled at once.
  std::shared_ptr<const Subscription> outer;  ///< Of a scope: the one around it.
  TaskFilter filter;                          ///< These two are a standing request's.
  mutable hosting::Sampler sampler;
};

using Subscriptions = boost::container::small_vector<std::shared_ptr<const Subscription>, 1>;

/// One thread's copy of the process's standing requests, so that creating a task takes no lock.
class StandingRequests {
 public:
  /// Any thread may call these two. They throw `std::bad_alloc`.
  static void add(std::shared_ptr<const Subscription> subscription);
  static void remove(const Subscription& subscription);

  /// Adds those that select a new task of that name. Throws `std::bad_alloc`.
  void select(std::string_view name, Subscriptions& selected);

 private:
  std::uint64_t version_ = 0;
  std::vector<std::shared_ptr<const Subscription>> copy_;
};

/// Passes the outcomes of requests on to a subscription's sink, and counts them. What that throws goes to
/// stderr.
class CountingSink final : public ResponseSink {
 public:
  CountingSink(Session& session, const Subscription& subscription)
      : session_(session), sink_(subscription.sink.get()) {}

  void deliver(const ProfilingRequest& request, ByteSpan response) override;
  void suppress(const ProfilingRequest& request) override;
  void drop(const ProfilingRequest& request) override;

 private:
  template <class Call>
  void settle(std::uint64_t Ledger::*outcome, Call call);

  Session& session_;
  ResponseSink& sink_;
};

}  // namespace debrief::openmp
