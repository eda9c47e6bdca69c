#include "delivery/route.h"

namespace debrief::detail {

void Routes::add_to_rest(ProfilingRequestSet& requests, const ProfilingRequest& request, Route route) {
  std::forward_list<Route> added{route};
  requests.add_request(request);
  auto last = rest_.before_begin();
  while (std::next(last) != rest_.end()) ++last;
  rest_.splice_after(last, added);
}

Route Routes::among_rest(const ProfilingRequestSet& requests, const ProfilingRequest& request) const {
  auto route = rest_.begin();
  for (auto other = std::next(requests.begin()); &*other != &request; ++other) ++route;
  return *route;
}

}  // namespace debrief::detail
