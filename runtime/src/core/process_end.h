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

/// For when the node has started.
void watch_process_end(Node& node);
/// Arranges to hear of an `exit` before a static `Runtime` is destroyed. That takes a handler which is
/// registered after the destructor was, so call it on each use that may be the first since the constructor
/// returned.
void precede_static_destructors();

/// Whether the calling thread is in an `exit` that leaves the runtime behind.
bool is_left_behind();

/// For the destructor of the `Runtime`. Calls `shut_down` and returns true, unless the node is to be left as
/// it is.
bool end_node(Node& node, const std::function<void()>& shut_down);

/// For a child that was forked in a task or a callback, and has returned from it.
[[noreturn]] void end_stray_child();

}  // namespace debrief::detail
