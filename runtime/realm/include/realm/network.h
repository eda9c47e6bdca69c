#pragma once

#include <realm/id.h>

#pragma GCC visibility push(default)

namespace Realm {

using NodeID = int;

namespace Network {
/// Set by `Runtime::init`.
inline constinit NodeID my_node_id = 0;
inline constinit NodeID max_node_id = 0;
}  // namespace Network

}  // namespace Realm

#pragma GCC visibility pop
