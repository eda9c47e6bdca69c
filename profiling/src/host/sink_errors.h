#pragma once

#include <debrief/profiling/shortfalls.h>

#include "internal_names.h"

namespace debrief::detail {

/// For use in a catch block: says on stderr that `thrower()` threw, and what. It throws nothing itself,
/// though what was caught may be the want of memory.
template <class Name>
void warn_of_exception(Name thrower) {
  if_memory_allows(
      [&] { warn(std::string(thrower()) + " threw " + in_quotes(describe_current_exception())); });
}

/// Makes `call` to the sink of the operation `name`. What the sink throws goes to stderr, and so reaches
/// neither the operation nor its host.
template <class Call>
void call_sink(std::string_view name, Call&& call) {
  try {
    call();
  } catch (...) {
    warn_of_exception([name] { return "the sink of " + in_quotes(name); });
  }
}

}  // namespace debrief::detail
