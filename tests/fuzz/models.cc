#include <debrief/profiling.h>
#include <sys/mman.h>
#include <unistd.h>

#include <sstream>

#include "fuzz.h"

using namespace debrief;

namespace {

void try_as_model(ByteSpan input) {
  static const int file = memfd_create("model", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, input.data(), input.size(), 0) == std::ssize(input));
  CostModel model;
  try {
    model.load("/proc/self/fd/" + std::to_string(file));
  } catch (const DecodeError& error) {
    return require(std::string_view(error.what()).find('\n') == std::string_view::npos);
  }
  for (const double size : {0.0, 1.0, 50.0, 1e9}) {
    if (const auto estimate = model.predict("work", size)) require(estimate->low() <= estimate->high());
    require(model.choose({"work", "fail"}, size) < 2);
    model.add("work", size, Duration(1000));
  }
}

void try_as_statistics(ByteSpan input) try {
  StatisticsSnapshot snapshot = StatisticsSnapshot::deserialize(input);
  snapshot.merge(snapshot);
  std::ostringstream() << snapshot;
} catch (const DecodeError&) {
}

}  // namespace

void try_input(ByteSpan input) {
  try_as_model(input);
  try_as_statistics(input);
}
