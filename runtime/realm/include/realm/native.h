// The way from a Realm client to the native API. See also `debrief::realm::runtime`.
#pragma once

#include <debrief/debrief.h>
#include <realm.h>

#pragma GCC visibility push(default)

namespace debrief::realm {

/// Both kinds of handle have the same id, so the way back is `Realm::Event{event.id}`.
constexpr Event native(Realm::Event event) { return EventId{event.id}; }
constexpr Processor native(Realm::Processor processor) { return ProcessorId{{processor.id}}; }
constexpr Memory native(Realm::Memory memory) { return MemoryId{{memory.id}}; }
constexpr RegionInstance native(Realm::RegionInstance instance) { return InstanceId{instance.id}; }

/// Requests that run the same response tasks. Throws `UsageError` unless each is registered on its processor.
ProfilingRequestSet native(const Realm::ProfilingRequestSet& requests);

}  // namespace debrief::realm

#pragma GCC visibility pop
