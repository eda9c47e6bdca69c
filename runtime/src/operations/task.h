// Tasks: operations that run the client's code.
#pragma once

#include "operations/operation.h"

namespace debrief::detail {

/// Creates a task in a new event's slot. The caller must submit or publish it.
Operation& create_task(const Launch& launch, Destination& destination, Closure&& body);

/// Like `create_task`, for a task that another node launched. `body` and `origin` must stay alive until the
/// task has ended.
Operation& create_hosted_task(const Launch& launch, Destination& destination, Closure& body,
                              const Origin& origin);

}  // namespace debrief::detail
