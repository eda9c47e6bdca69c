#pragma once

#include <debrief/profiling/request.h>
#include <cstdint>
#include <forward_list>

namespace debrief::detail {

/// Names a set of requests that a node has sent to another with a launch. Zero is never a set's number.
struct RemoteRequestsId {
  bool exists() const { return number != 0; }

  NodeId launcher = 0;
  std::uint32_t number = 0;
};

/// Where the outcome of one request goes. It is decided once, at the launch.
class Route {
 public:
  enum Kind : std::uint8_t {
    CALLBACK,         ///< The request's callback, on a processor of this node.
    REMOTE_CALLBACK,  ///< The request's callback, on a processor of another node.
    RECORDER,         ///< This node's recording. It bypasses processors, the budget and the ledger.
    LAUNCHER,         ///< Back to the node that launched the operation, which routes it further.
  };

  Route() = default;
  static Route to_callback(NodeId launcher) { return {CALLBACK, launcher}; }
  static Route to_remote_callback(NodeId launcher) { return {REMOTE_CALLBACK, launcher}; }
  static Route to_recorder(NodeId launcher) { return {RECORDER, launcher}; }
  static Route to_launcher(RemoteRequestsId requests, std::size_t position) {
    return {LAUNCHER, requests.launcher, requests.number, position};
  }

  Kind kind() const { return static_cast<Kind>(kind_); }
  /// The node whose ledger counts the request.
  NodeId launcher() const { return launcher_; }
  /// For `LAUNCHER`: which of that node's sets the request is in, and its position there.
  std::uint32_t set_number() const { return set_number_; }
  std::uint32_t position() const { return position_; }

 private:
  static constexpr unsigned position_bits = 14;
  static_assert(limits::requests_per_set <= 1U << position_bits);

  Route(Kind kind, NodeId launcher, std::uint32_t set_number = 0, std::size_t position = 0)
      : set_number_(set_number),
        launcher_(launcher),
        position_(static_cast<std::uint16_t>(position)),
        kind_(kind) {}

  // Packed, since an operation keeps its first route in its event's slot.
  std::uint32_t set_number_ = 0;
  NodeId launcher_ = 0;
  std::uint16_t position_ : position_bits = 0;
  std::uint16_t kind_ : 2 = CALLBACK;
};

/// The routes of the requests in one `ProfilingRequestSet`, which the owner stores separately. Holding a
/// single route allocates nothing.
class Routes {
 public:
  /// Adds `request` to `requests`, and its route here. If it throws, neither has changed.
  void add(ProfilingRequestSet& requests, const ProfilingRequest& request, Route route) {
    if (!requests.empty()) return add_to_rest(requests, request, route);
    requests.add_request(request);
    first_ = route;
  }

  /// `request` is an element of `requests`, and not a copy of one.
  Route of(const ProfilingRequestSet& requests, const ProfilingRequest& request) const {
    return &request == &*requests.begin() ? first_ : among_rest(requests, request);
  }

 private:
  void add_to_rest(ProfilingRequestSet& requests, const ProfilingRequest& request, Route route);
  Route among_rest(const ProfilingRequestSet& requests, const ProfilingRequest& request) const;

  Route first_;
  std::forward_list<Route> rest_;
};

/// A set of requests with their routes.
struct RoutedRequests {
  void add(const ProfilingRequest& request, Route route) { routes.add(set, request, route); }
  /// `request` is an element of `set`, and not a copy of one.
  Route route_of(const ProfilingRequest& request) const { return routes.of(set, request); }

  ProfilingRequestSet set;
  Routes routes;
};

}  // namespace debrief::detail
