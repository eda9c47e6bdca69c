// What becomes of the runtime when its process exits or forks.
//
// `exit` on the main thread, or on the one that made the runtime, goes on to destroy a static `Runtime`,
// which shuts down as usual. On any other thread, a worker included, it *leaves the runtime behind*: nothing
// waits for its work, and it is never destroyed. Either way, the last thing that the process does is to close
// the recording. A forked child has none of the threads, so it forgets the runtime.
#pragma once

#include <functional>

namespace debrief::detail {

class Node;

/// For when the node has started, on the thread that made it.
void watch_process_end(Node& node);
/// For the start of a worker's thread.
void watch_for_exit_on_worker();
/// Those two threads say themselves when they call `exit`, before any static object is destroyed. For any
/// other, only a handler that was registered after the object can tell. So calls into the runtime register it
/// again, ever more seldom.
void precede_static_destructors();
/// For the watchdog: ends the process if an `exit` has been stuck in one of our waits for too long.
void end_overdue_exit(const Node& node);

/// Whether the calling thread is in an `exit` that leaves the runtime behind.
bool is_left_behind();
/// Whether this is a forked child in its `exit`, and `node` is the parent's. The parent's static destructors
/// run there too, and have no work to wait for. As in `Runtime::own_node`, `node` is read only after a fork.
bool is_parents_at_exit(Node* const& node);

/// For the destructor of the `Runtime`. Calls `shut_down` and returns true, unless the node is to be left as
/// it is.
bool end_node(Node& node, const std::function<void()>& shut_down);

}  // namespace debrief::detail
