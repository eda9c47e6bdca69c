// What is made from the list of measurements, and the checks that fail to compile if a part of one is
// missing.
#include <algorithm>
#include <array>

#include "measurements/codecs.h"

namespace debrief {
namespace {

#define DEBRIEF_CHECK_ID(Type)                                        \
  static_assert(detail::bit_of(ProfilingMeasurements::Type::ID) != 0, \
                "the id of " #Type " must be from 0 to 31, or from 1000 to 1031");
DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(DEBRIEF_CHECK_ID)
#undef DEBRIEF_CHECK_ID

#define DEBRIEF_CHECK_TRAITS(Type)                                                         \
  static_assert(ProfilingMeasurements::Type::TRAITS.id == ProfilingMeasurements::Type::ID, \
                #Type " needs TRAITS of its own, and not those of its base");
DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(DEBRIEF_CHECK_TRAITS)
#undef DEBRIEF_CHECK_TRAITS

#define DEBRIEF_ID(Type) ProfilingMeasurements::Type::ID,
static_assert(std::ranges::is_sorted(std::array{DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(DEBRIEF_ID)}),
              "the list of measurements must be in order of id");
#undef DEBRIEF_ID

}  // namespace

// An id that the list lacks is an error here, and so is one that two measurements share.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"
std::string_view measurement_name(ProfilingMeasurementID id) {
  switch (id) {
#define DEBRIEF_NAME(Type)              \
  case ProfilingMeasurements::Type::ID: \
    return #Type;
    DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(DEBRIEF_NAME)
#undef DEBRIEF_NAME
    case PMID_REALM_LAST:
      break;
  }
  return {};
}
#pragma GCC diagnostic pop

Applicability applicability_of(ProfilingMeasurementID id) {
  Applicability applicability = Applicability::TASKS;
  detail::for_each_measurement([&]<class T>(std::type_identity<T>) {
    if (id == T::ID) applicability = T::TRAITS.applies_to;
  });
  return applicability;
}

// The name is qualified, so this is an error unless the measurement's header declares the operator.
#define DEBRIEF_PRINT(Type)                                                                     \
  std::ostream& ProfilingMeasurements::operator<<(std::ostream& out, const Type& measurement) { \
    return detail::Codec<Type>::print(out, measurement);                                        \
  }
DEBRIEF_DETAIL_FOR_EACH_MEASUREMENT(DEBRIEF_PRINT)
#undef DEBRIEF_PRINT

}  // namespace debrief
