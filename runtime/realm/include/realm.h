/// @file
/// The part of Realm's client API that profiling programs use, implemented on Debrief. docs/realm.md lists
/// it.
///
///     Realm::Runtime runtime;
///     runtime.init(&argc, &argv);
///     runtime.register_task(WORK, work);
///     runtime.register_task(REPORT, report);  // Its arguments are a `Realm::ProfilingResponse`.
///
///     Realm::Processor cpu = Realm::Machine::ProcessorQuery(Realm::Machine::get_machine()).first();
///     Realm::ProfilingRequestSet requests;
///     requests.add_request(cpu, REPORT).add_measurement<Realm::ProfilingMeasurements::OperationTimeline>();
///     runtime.shutdown(cpu.spawn(WORK, nullptr, 0, requests));
///     const int exit_code = runtime.wait_for_shutdown();
#pragma once

#include <realm/cmdline.h>
#include <realm/faults.h>
#include <realm/id.h>
#include <realm/indexspace.h>
#include <realm/inst_layout.h>
#include <realm/logging.h>
#include <realm/machine.h>
#include <realm/network.h>
#include <realm/profiling.h>
#include <realm/runtime.h>
#include <realm/timers.h>

// Realm's own header includes these, and its clients rely on that.
#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <iomanip>
#include <iostream>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>
