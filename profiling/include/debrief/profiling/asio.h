/// @file
/// Profiling for Boost.Asio. No other header of Debrief includes this one.
///
///     Mailbox mailbox(on_response, post_to(asio::make_strand(pool)));
///     const auto requests = Mailbox::requests<OperationTimeline>();
///     ProfiledExecutor profiled(pool.get_executor(), mailbox, "handler", requests);
///     asio::post(profiled, [] { work(); });
#pragma once

#include <debrief/profiling/host/text.h>
#include <debrief/profiling/mailbox.h>

#include <boost/asio/execution.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>
#include <string>

#pragma GCC visibility push(default)

namespace debrief {

/// Makes a `Mailbox` run its callback on an Asio executor, such as a strand.
template <class Executor>
Mailbox::Scheduler post_to(Executor executor) {
  return [executor = std::move(executor)](std::function<void()> handle_responses) {
    boost::asio::post(executor, std::move(handle_responses));
  };
}

namespace detail {
/// What the copies of a `ProfiledExecutor` share.
struct ExecutorProfile {
  SinkRef sink;
  std::string name;
  ProfilingRequestSet requests;
  CallableOptions options;
};
}  // namespace detail

/// An Asio executor that hands everything to `Inner` as a `Profiled`: posted functions, completion handlers
/// and the resumptions of coroutines. It has the properties of `Inner`, and converts to `any_io_executor` if
/// that does.
template <class Inner>
class ProfiledExecutor {
 public:
  ProfiledExecutor(Inner inner, SinkRef sink, std::string_view name, const ProfilingRequestSet& requests,
                   SourceLocation source = SourceLocation::current())
      : inner_(std::move(inner)),
        profile_(std::make_shared<detail::ExecutorProfile>(detail::ExecutorProfile{
            std::move(sink), hosting::clip_name(name, limits::data_bytes), requests, {.source = source}})) {}
  /// With no requests. Its handlers are measured only if they are recorded.
  ProfiledExecutor(Inner inner, std::string_view name, SourceLocation source = SourceLocation::current())
      : ProfiledExecutor(std::move(inner), detail::no_sink(), name, {}, source) {}

  /// An executor like this one, whose handlers have `callables` as their `CallableOptions::after`. It is for
  /// posted functions: a strand's order, a timer and a socket are dependencies that have no id.
  ProfiledExecutor after(const CallableIds& callables) const {
    auto profile = std::make_shared<detail::ExecutorProfile>(*profile_);
    profile->options.after = callables;
    return {inner_, std::move(profile)};
  }

  const Inner& get_inner_executor() const noexcept { return inner_; }

  template <class Function>
  void execute(Function&& function) const {
    if (profile_->options.after.is_complete()) detail::check_handler_origin();
    inner_.execute(Profiled<std::decay_t<Function>>(profile_->sink, profile_->name, profile_->requests,
                                                    std::forward<Function>(function), profile_->options));
  }

  // NOLINTBEGIN(readability-const-return-type): it is whatever Asio gives.
  template <class Property>
  requires boost::asio::can_query_v<const Inner&, Property>
  decltype(auto) query(const Property& property) const
      noexcept(boost::asio::is_nothrow_query_v<const Inner&, Property>) {
    return boost::asio::query(inner_, property);
  }
  // NOLINTEND(readability-const-return-type)
  template <class Property>
  requires boost::asio::can_require_v<const Inner&, Property>
  auto require(const Property& property) const { return around(boost::asio::require(inner_, property)); }
  template <class Property>
  requires boost::asio::can_prefer_v<const Inner&, Property>
  auto prefer(const Property& property) const { return around(boost::asio::prefer(inner_, property)); }

  bool operator==(const ProfiledExecutor& other) const noexcept {
    return inner_ == other.inner_ && profile_ == other.profile_;
  }

 private:
  template <class>
  friend class ProfiledExecutor;

  ProfiledExecutor(Inner inner, std::shared_ptr<const detail::ExecutorProfile> profile)
      : inner_(std::move(inner)), profile_(std::move(profile)) {}

  template <class Other>
  ProfiledExecutor<Other> around(Other other) const {
    return {std::move(other), profile_};
  }

  Inner inner_;
  std::shared_ptr<const detail::ExecutorProfile> profile_;
};

}  // namespace debrief

#pragma GCC visibility pop
