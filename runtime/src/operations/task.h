// Tasks: operations that run the client's code.
#pragma once

#include "operations/operation.h"

namespace debrief::detail {

/// A task that the caller is to submit or publish.
Operation& create_task(const Launch& launch, Destination& destination, Closure&& body);

/// The same for one that another node launched. It keeps both references.
Operation& create_hosted_task(const Launch& launch, Destination& destination, Closure& body,
                              const Origin& origin);

}  // namespace debrief::detail
