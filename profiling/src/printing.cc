// The text forms of ids and responses. They are for people, and may change.
#include <debrief/profiling/ledger.h>
#include <debrief/profiling/response.h>

#include <fmt/format.h>

#include <initializer_list>
#include <ostream>

#include "internal_names.h"
#include "measurements/for_each.h"
#include "measurements/phrases.h"

namespace debrief {
namespace {

using detail::name_of;

std::ostream& print_opaque(std::ostream& out, std::string_view noun, std::uint64_t id) {
  return out << (id == 0 ? fmt::format("no {}", noun) : fmt::format("{} {:#x}", noun, id));
}

template <class Kind>
std::ostream& print_kinded(std::ostream& out, detail::ids::KindedId<Kind> id,
                           std::initializer_list<std::string_view> kinds) {
  out << name_of(id.kind(), kinds);
  if (id.exists()) out << ' ' << id.index();
  if (id.node() != 0) out << " on node " << id.node();
  return out;
}

std::string label(ProfilingMeasurementID id) {
  const std::string_view name = measurement_name(id);
  return name.empty() ? fmt::format("measurement {}", static_cast<int>(id)) : std::string(name);
}

}  // namespace

namespace detail::ids {

std::ostream& operator<<(std::ostream& out, EventId event) { return print_opaque(out, "event", event.id); }

std::ostream& operator<<(std::ostream& out, InstanceId instance) {
  return print_opaque(out, "instance", instance.id);
}

std::ostream& operator<<(std::ostream& out, ProcessorId processor) {
  return print_kinded(out, processor, {"no processor", "cpu", "utility", "io", "gpu", "channel", "group"});
}

std::ostream& operator<<(std::ostream& out, MemoryId memory) {
  return print_kinded(out, memory, {"no memory", "system memory", "gpu memory"});
}

}  // namespace detail::ids

std::ostream& operator<<(std::ostream& out, OperationKind kind) {
  return out << name_of(kind, {"task", "transfer", "barrier phase", "subgraph", "instance", "callback"});
}

std::ostream& operator<<(std::ostream& out, const Ledger& ledger) {
  out << fmt::format("{} requested = {} delivered + {} suppressed + {} dropped + {} lost", ledger.requested,
                     ledger.delivered, ledger.suppressed, ledger.dropped, ledger.lost);
  if (ledger.outstanding() != 0) out << " + " << ledger.outstanding() << " outstanding";
  if (ledger.threw != 0) out << "; the callbacks of " << ledger.threw << " threw";
  return out;
}

std::ostream& operator<<(std::ostream& out, AbsenceReason reason) {
  return out << name_of(reason,
                        {"not requested", "not applicable", "not reached", "unsupported", "not permitted"});
}

std::ostream& operator<<(std::ostream& out, const Absence& absence) {
  return out << absence.reason << ": " << absence.explanation;
}

std::ostream& operator<<(std::ostream& out, const ProfilingResponse& response) {
  detail::for_each_measurement([&]<class T>(std::type_identity<T>) {
    if (const std::optional<T> value = response.get<T>()) out << label(T::ID) << ": " << *value << '\n';
  });
  for (const ProfilingMeasurementID id : response.measurements()) {
    if (const auto bytes = response.client_measurement(id))
      out << label(id) << ": " << bytes->size() << " bytes\n";
  }
  for (const auto& [id, absence] : response.absences()) out << label(id) << ": absent, " << absence << '\n';
  if (response.node() != 0 || response.clock_error() != Duration::zero())
    out << "node: " << response.node() << ", clock within " << response.clock_error().count() << " ns\n";
  return out << "payload: " << response.user_data().size() << " bytes\n";
}

}  // namespace debrief
