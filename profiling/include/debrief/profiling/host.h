/// @file
/// The interface for a host: a scheduler, a runtime or anything else that runs operations. It answers the
/// requests on them, and records them when `DEBRIEF_RECORD` names a file, as under `debrief run`.
///
///     hosting::Host host;
///     hosting::bind_thread_to_lane(host.add_lane("worker"));  // On each of the scheduler's threads.
///
///     hosting::ProfiledOperation load(host, "load");
///     hosting::ProfiledOperation sum(host, "sum");
///     sum.depends_on(load.id());
///     load.run([] { /* ... */ });
///     sum.become_ready(load.id());
///     sum.run([] { /* ... */ });
///
/// Most hosts need only `Host` and `ProfiledOperation`. The other headers are the parts that those are made
/// of, for a host that lays out its operations itself, switches stacks, or spans several nodes.
/// docs/embedding.md has a complete scheduler.
#pragma once

#include <debrief/profiling/host/body_probe.h>
#include <debrief/profiling/host/device_regions.h>
#include <debrief/profiling/host/host.h>
#include <debrief/profiling/host/job_clock.h>
#include <debrief/profiling/host/operation.h>
#include <debrief/profiling/host/operation_record.h>
#include <debrief/profiling/host/responses.h>
#include <debrief/profiling/host/run_leader.h>
#include <debrief/profiling/host/sampler.h>
#include <debrief/profiling/host/settings.h>
#include <debrief/profiling/host/spill_queue.h>
#include <debrief/profiling/host/text.h>
#include <debrief/profiling/host/threads.h>
