#pragma once

#include <debrief/profiling/shortfalls.h>

#include "internal_names.h"

namespace debrief::detail {

/// Makes `call` to the sink of the operation `name`. What the sink throws goes to stderr, and so reaches
/// neither the operation nor its host.
template <class Call>
void call_sink(std::string_view name, Call&& call) {
  try {
    call();
  } catch (...) {
    if_memory_allows([&] {
      warn("the sink of " + in_quotes(name) + " threw " + in_quotes(describe_current_exception()));
    });
  }
}

}  // namespace debrief::detail
