#include <debrief/profiling.h>

#include <sstream>

#include "fuzz.h"

using namespace debrief;

namespace {

std::string text_of(const ProfilingResponse& response) {
  std::ostringstream out;
  out << response << response.node() << response.clock_error().count() << response.user_text();
  for (const ProfilingMeasurementID id : response.measurements()) require(response.has_measurement(id));
  for (const auto& [id, absence] : response.absences()) out << absence;
  return out.str();
}

}  // namespace

void try_input(ByteSpan input) try {
  const ProfilingResponse response(input);
  const std::string text = text_of(response);
  std::vector<std::byte> unaligned(input.size() + 1);
  std::ranges::copy(input, unaligned.begin() + 1);
  require(text_of(OwnedProfilingResponse(ProfilingResponse(ByteSpan(unaligned).subspan(1)))) == text);
} catch (const DecodeError&) {
}
