// Realm's client API, over Debrief's. docs/realm.md says what is offered.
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

// Clients count on these.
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
