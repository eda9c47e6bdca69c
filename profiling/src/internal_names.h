// Inside the library, its private code and its interface for hosts use each other's names freely.
#pragma once

#include <debrief/profiling/host/text.h>

namespace debrief::detail {
using namespace hosting;
}

namespace debrief::hosting {
using namespace detail;
}
