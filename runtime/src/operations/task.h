// Tasks: operations that run the client's code.
#pragma once

#include "operations/operation.h"

namespace debrief::detail {

/// A task that the caller is to submit or publish.
Operation& create_task(const Launch& launch, Destination& destination, Closure&& body);

}  // namespace debrief::detail
