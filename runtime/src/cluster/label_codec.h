// An operation's place in the source, size and tags, on their way to the node that runs it.
#pragma once

#include <debrief/profiling/host/label.h>

#include "cluster/wire.h"

namespace debrief::detail {

void write_label(messages::Label::Builder out, const OperationLabel& label);
OperationLabel read_label(messages::Label::Reader in);

}  // namespace debrief::detail
