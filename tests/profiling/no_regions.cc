#define DEBRIEF_NO_REGIONS
#include <debrief/profiling/regions.h>

void use_regions_that_are_compiled_out() {
  DEBRIEF_REGION("absent", "absent_group");
  const debrief::ScopedRegion scope(1);
  const debrief::Region region("absent");
  region.begin();
  region.sample(1);
  region.mark();
  region.log(0, 1);
  debrief::trace_send(1, 1, 1);
}
