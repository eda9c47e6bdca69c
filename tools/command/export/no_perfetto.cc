#include "export/trace.h"

std::unique_ptr<TraceWriter> perfetto_writer(OutputFile& /*out*/) {
  throw std::runtime_error("this debrief was built without protozero; Perfetto opens --format chrome too");
}
