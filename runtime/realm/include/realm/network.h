#pragma once

#include <realm/id.h>

#pragma GCC visibility push(default)

namespace Realm {

using NodeID = int;

namespace Network {
/// Set by `Runtime::init`.
extern constinit NodeID my_node_id;
extern constinit NodeID max_node_id;
}  // namespace Network

}  // namespace Realm

#pragma GCC visibility pop
