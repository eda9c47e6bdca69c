/// @file
/// Lets a Realm client use Debrief's native API, a piece at a time.
///
///     debrief::Runtime& runtime = debrief::realm::runtime();
///     debrief::Event next = runtime.cpus().spawn("solve", [] { solve(); },
///                                                {.after = debrief::realm::native(event)});
///     Realm::Event{next.id}.wait();
#pragma once

#include <debrief/debrief.h>
#include <realm.h>

#pragma GCC visibility push(default)

namespace debrief::realm {

/// Returns the native handle. Realm and native handles have the same `id`, so `Realm::Event{event.id}`
/// converts back.
constexpr Event native(Realm::Event event) { return EventId{event.id}; }
constexpr Processor native(Realm::Processor processor) { return ProcessorId{{processor.id}}; }
constexpr Memory native(Realm::Memory memory) { return MemoryId{{memory.id}}; }
constexpr RegionInstance native(Realm::RegionInstance instance) { return InstanceId{instance.id}; }

/// Returns native requests that run the same response tasks. Throws `UsageError` unless each task is
/// registered on the processor that its request names.
ProfilingRequestSet native(const Realm::ProfilingRequestSet& requests);

}  // namespace debrief::realm

#pragma GCC visibility pop
