// Times and sizes as people type them. Both throw `std::invalid_argument`, with a clause that follows the
// option's name.
#pragma once

#include <debrief/profiling/host/run_leader.h>

#include <string_view>

/// As in "1.5s" or "200 ms". Without a unit it is in seconds.
std::chrono::nanoseconds parse_time(std::string_view text);
/// As in "5min" or "500MB". It needs a unit.
debrief::hosting::Retention parse_retention(std::string_view text);
