// A made-up run on the runtime's kind of processors, with its analysis.
#pragma once

#include <debrief/analysis.h>

#include "command/script.h"

inline ProcessorId cpu_number(std::uint32_t index) { return ProcessorId::make(0, ProcessorKind::CPU, index); }
inline constexpr ProcessorId all_cpus = ProcessorId::make(0, ProcessorKind::GROUP, 0);

inline RecorderHost runtime_host(std::uint32_t cpus) {
  RecorderHost host{.has_links = true};
  for (std::uint32_t index = 0; index < cpus; ++index) host.processors.push_back(cpu_number(index));
  host.lanes = {{all_cpus, "any cpu", host.processors}};
  return host;
}

/// A task that may run on any processor, and is ready when it is launched.
inline ScriptedTask free_task(std::string name, std::uint32_t cpu, Timestamp launch, Timestamp start,
                              Timestamp end) {
  return {.name = std::move(name),
          .cpu = cpu,
          .create = launch,
          .ready = launch,
          .start = start,
          .end = end,
          .placement = all_cpus};
}

/// One that is launched at time zero, and starts the moment that `after` ends.
inline ScriptedTask dependent_task(std::string name, std::uint32_t cpu, EventId after, Timestamp start,
                                   Timestamp end) {
  return {.name = std::move(name),
          .cpu = cpu,
          .ready = start,
          .start = start,
          .end = end,
          .after = after,
          .placement = all_cpus};
}
