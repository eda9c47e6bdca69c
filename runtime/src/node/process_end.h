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

/// Installs the handlers for exits and forks. Call it once the node has started, on the thread that made it.
void watch_process_end(Node& node);
/// Call it on each worker's thread, when that starts.
void watch_for_exit_on_worker();
/// Keeps our exit handler ahead of the destructors of static objects. An `exit` on a worker or on the node's
/// creator is detected before any destructor runs. On any other thread, only a handler that was registered
/// after an object was constructed runs before its destructor. So calls into the runtime call this, which
/// registers the handler again at doubling intervals.
void precede_static_destructors();
/// For the watchdog: ends the process if an `exit` has been stuck in one of our waits for too long.
void end_overdue_exit(const Node& node);

/// Whether the calling thread is in an `exit` that leaves the runtime behind.
bool is_left_behind();
/// Whether this is a forked child that is exiting, and `node` was inherited from the parent. The parent's
/// static destructors run in the child too, and have no work to wait for. `node` is read only after a fork,
/// since otherwise an `exit` on another thread may have destroyed the `Runtime` that holds it.
bool is_inherited_at_exit(Node* const& node);

/// For the destructor of the `Runtime`. Calls `shut_down` and returns true, after which the node may be
/// deleted. Returns false if the node was inherited through a fork or is being left behind.
bool end_node(Node& node, const std::function<void()>& shut_down);

}  // namespace debrief::detail
