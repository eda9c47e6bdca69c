/// @file
/// The profiling library: measurements, requests, responses, regions and recordings. It needs no runtime.
///
///     Mailbox mailbox([](const ProfilingResponse& response) { std::cout << response; });
///     Profiled(mailbox, "solve", Mailbox::requests<OperationTimeline>(), [] {
///       DEBRIEF_REGION("factorise");
///       factorise();
///     })();
///
/// A scheduler of your own includes `<debrief/profiling/host.h>` as well.
#pragma once

#include <debrief/profiling/clock.h>
#include <debrief/profiling/collection.h>
#include <debrief/profiling/cost_model.h>
#include <debrief/profiling/counter_events.h>
#include <debrief/profiling/counters.h>
#include <debrief/profiling/errors.h>
#include <debrief/profiling/groups.h>
#include <debrief/profiling/ledger.h>
#include <debrief/profiling/mailbox.h>
#include <debrief/profiling/measurements.h>
#include <debrief/profiling/meter.h>
#include <debrief/profiling/profiled.h>
#include <debrief/profiling/recorder.h>
#include <debrief/profiling/recording.h>
#include <debrief/profiling/regions.h>
#include <debrief/profiling/request.h>
#include <debrief/profiling/response.h>
#include <debrief/profiling/shortfalls.h>
#include <debrief/profiling/statistics.h>
#include <debrief/profiling/tags.h>
#include <debrief/profiling/this_task.h>
#include <debrief/profiling/tuner.h>
#include <debrief/version.h>
