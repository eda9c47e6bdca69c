#include "job.h"

void break_down(ByteSpan /*arguments*/) { throw std::runtime_error("it broke"); }
