#include "findings/wording.h"

#include <debrief/analysis/text.h>

#include <cmath>

namespace debrief::analysis {

KindFigures Wording::figures_of(Index kind) const {
  return *std::ranges::find(summary_.kinds, kind, &KindFigures::kind);
}

std::string Wording::quoted_name(Index kind) const { return fmt::format("{:?}", profile_.kinds[kind].name); }

std::string Wording::share_text(const Verdict& verdict) const {
  return fmt::format("{:.0f}%", 100 * ratio_of(verdict.time, account_.whole).value_or(0));
}

Wording::Sentences Wording::chain(const Verdict& verdict) const {
  CriticalPath::KindShare share;
  for (const CriticalPath::KindShare& each : path_ ? path_->kinds : std::vector<CriticalPath::KindShare>()) {
    if (each.kind == verdict.kind) share = each;
  }
  return {
      fmt::format("The run waited for a chain with {} of {} in it, which ran one after another for {}, with "
                  "too little to do beside them.",
                  counted(share.steps, "operation"), quoted_name(verdict.kind), duration_text(share.running)),
      "Drop the dependencies and waits that are not needed, split the steps of the chain, or make them "
      "faster. More processors will not help."};
}

Wording::Sentences Wording::straggler(const Verdict& verdict) const {
  const Index row = verdict.charge.example;
  const std::string tags = profile_.tags_text(row);
  const bool is_named_by_tags = tags.empty() || profile_.kinds[verdict.kind].name.ends_with(", " + tags);
  const std::string usual = habits_.is_straggler(row)
                                ? "where the median is " + duration_text(habits_.median(verdict.kind))
                                : "far longer than the operations beside it";
  return {fmt::format("Processors waited for {} of {}; the worst{} ran for {}, {}.",
                      counted(verdict.charge.operations, "slow operation"), quoted_name(verdict.kind),
                      is_named_by_tags ? "" : fmt::format(", {:?},", tags),
                      duration_text(profile_.running_time(row).value_or(Duration())), usual),
          std::string("Split the slow ones, or start them first with a higher priority.") +
              (tags.empty() ? " Give the launch tags to learn which they are." : "")};
}

Wording::Sentences Wording::imbalance(const Verdict& verdict) const {
  const KindFigures kind = figures_of(verdict.kind);
  if (profile_.kinds[verdict.kind].is_share) {
    return {
        fmt::format("The threads got uneven shares of {}, so those that had finished waited for the others "
                    "for {} of their time; the longest share took {}.",
                    quoted_name(verdict.kind), share_text(verdict),
                    duration_text(kind.maximum.value_or(Duration()))),
        "Deal the iterations out as threads come free, as schedule(dynamic) does, or even out their costs."};
  }
  return {
      fmt::format("The work of {} was spread unevenly, so processors that had finished waited for the others "
                  "for {} of their time; the median took {}, and the longest {}.",
                  quoted_name(verdict.kind), share_text(verdict),
                  duration_text(kind.median.value_or(Duration())),
                  duration_text(kind.maximum.value_or(Duration()))),
      "Cut the work into more and smaller pieces that any processor may take, and start the largest first."};
}

Wording::Sentences Wording::fine_grain(const Verdict& verdict) const {
  const KindFigures kind = figures_of(verdict.kind);
  const Duration median = kind.running_median.value_or(Duration());
  return {fmt::format("The {} of {} ran for only {} at the median, so {} of the processors' time went to "
                      "launching and starting operations.",
                      counted(kind.count, "operation"), quoted_name(verdict.kind), duration_text(median),
                      share_text(verdict)),
          profile_.kinds[verdict.kind].is_callback()
              ? "Ask for fewer responses, as by sampling."
              : fmt::format("Give each operation more to do, so that it runs for {} or more.",
                            duration_text(10 * std::max(median, Habits::tiny)))};
}

Wording::Sentences Wording::slow_launcher(const Verdict& verdict) const {
  const detail::Actor creator = graph_.moments().tables().origins[verdict.charge.example].creator;
  const bool is_task = graph_.moments().is_operation(creator);
  const auto launcher = account_.launchers.find(is_task ? creator : none);
  // An instantiation of a subgraph does not run itself.
  const Duration length = profile_.kinds[verdict.kind].does_work()
                              ? habits_.median(verdict.kind)
                              : figures_of(verdict.kind).median.value_or(Duration());
  double gap = 0;
  if (launcher != account_.launchers.end()) {
    const auto& launches = launcher->second.launches;
    gap = static_cast<double>(profile_.operations[launches.back()].create -
                              profile_.operations[launches.front()].create) /
          static_cast<double>(launches.size() - 1);
  }
  return {
      fmt::format(
          "{} launched an operation only every {} on average, and {} runs for {}, so the processors had "
          "nothing to do for {} of their time.",
          is_task ? "The task " + quoted_name(profile_.operations[creator].kind) : "The program's own thread",
          duration_text(TotalDuration(gap)), quoted_name(verdict.kind), duration_text(length),
          share_text(verdict)),
      "Move what the launcher does between launches into the tasks, or launch from several tasks at once."};
}

Wording::Sentences Wording::off_cpu(const Verdict& verdict) const {
  TotalDuration asleep{};
  TotalDuration for_locks{};
  for (const OffCpuTime& each : profile_.off_cpu_times) {
    if (profile_.operations[each.operation].kind != verdict.kind) continue;
    asleep += each.asleep;
    for_locks += each.for_locks;
  }
  if (2 * for_locks.count() >= verdict.charge.time) {
    return {fmt::format("Operations of {} waited for locks or critical sections for {} of their {}.",
                        quoted_name(verdict.kind), duration_text(for_locks),
                        duration_text(figures_of(verdict.kind).time.running)),
            "Do less while holding the lock, or give each thread data of its own, as a reduction does. The "
            "counters say where the waits were."};
  }
  if (2 * asleep.count() < verdict.charge.time) {
    return {
        fmt::format(
            "The processors that ran {} waited for a core for {} in all, as other threads had the cores.",
            quoted_name(verdict.kind), duration_text(TotalDuration(verdict.charge.time) - asleep)),
        "Use no more processors than there are free cores, and look for other busy threads and programs."};
  }
  return {fmt::format(
              "Operations of {} slept in the kernel for {} of their {}, and held their processors meanwhile.",
              quoted_name(verdict.kind), duration_text(asleep),
              duration_text(figures_of(verdict.kind).time.running)),
          "Look for a contended lock, a sleep or I/O in them. Order such tasks by events instead of a lock, "
          "and run I/O on I/O processors."};
}

Wording::Sentences Wording::pinned(const Verdict& verdict) const {
  const Operation& operation = profile_.operations[verdict.charge.example];
  const Track& track = profile_.tracks[operation.track];
  const std::string& place =
      operation.placement != none ? profile_.placements[operation.placement].name : track.name;
  std::string advice = "Add processors of that kind, or launch the operations on the CPU processors.";
  if (track.processor.kind() == ProcessorKind::CPU)
    advice = "Launch them on a group of processors, such as runtime.cpus(), instead of on one.";
  if (track.group == Track::CHANNEL) advice = "Add channels, or move less data.";
  return {fmt::format("Operations of {} queued for {:?} while processors that they could not use were idle, "
                      "for {} of their time.",
                      quoted_name(verdict.kind), place, share_text(verdict)),
          advice};
}

Wording::Sentences Wording::slow_callback(const Verdict& verdict) const {
  const KindFigures kind = figures_of(verdict.kind);
  return {
      fmt::format("The {} of the callback {} ran for {} in all, on {:?}, and the run waited for them.",
                  counted(kind.count, "call"), quoted_name(verdict.kind), duration_text(kind.time.running),
                  profile_.tracks[profile_.operations[verdict.charge.example].track].name),
      "Do less in the callback, ask for fewer responses, or send them to processors that have nothing else "
      "to do."};
}

Wording::Sentences Wording::serial_section(const Verdict& verdict) const {
  const TotalDuration alone(verdict.charge.time / static_cast<double>(account_.processors));
  if (verdict.kind != none && profile_.kinds[verdict.kind].is_share) {
    return {fmt::format(
                "One thread had all the work of {} while the others had nothing to do, for {} of their time.",
                quoted_name(verdict.kind), share_text(verdict)),
            "Share that work among the threads, or turn it into tasks."};
  }
  if (verdict.kind != none) {
    return {fmt::format("One operation at a time of {} ran while the other processors had nothing to do, for "
                        "{} of their time.",
                        quoted_name(verdict.kind), share_text(verdict)),
            "Split that work into tasks, or launch other work before it."};
  }
  const std::array<std::pair<TotalDuration, std::string_view>, 3> parts{
      {{account_.set_up, "before the first launch"},
       {alone - account_.set_up - account_.wind_down, "between launches"},
       {account_.wind_down, "after the last operation"}}};
  const auto [longest, when] = *std::ranges::max_element(parts);
  return {fmt::format("The processors waited for the program's own thread for {}, of which {} was {}.",
                      duration_text(alone), duration_text(longest), when),
          "Turn that part of the program into tasks, or launch other work before it. A region around it "
          "shows what it does."};
}

Wording::Sentences Wording::waited_in_vain(const Verdict& verdict) const {
  return {
      fmt::format(
          "An operation of {} was blocked for {} while nothing that it needed was running, and then failed.",
          quoted_name(verdict.kind),
          duration_text(
              TotalDuration(verdict.charge.time_of_example / static_cast<double>(account_.processors)))),
      "Find what should have triggered the event that it waited for. The table of failures has the reason."};
}

Wording::Sentences Wording::saturated(const Verdict& verdict) const {
  return {
      fmt::format("The run is healthy: {} did useful work for {} of the time, most of it in {}.",
                  counted(account_.processors, "processor"), share_text(verdict), quoted_name(verdict.kind)),
      "Only more processors or less work would help."};
}

Wording::Sentences Wording::sentences_for(const Verdict& verdict) const {
  switch (verdict.cause) {
    case Finding::DEPENDENCY_CHAIN:
      return chain(verdict);
    case Finding::STRAGGLER:
      return straggler(verdict);
    case Finding::IMBALANCE:
      return imbalance(verdict);
    case Finding::FINE_GRAIN:
      return fine_grain(verdict);
    case Finding::SLOW_LAUNCHER:
      return slow_launcher(verdict);
    case Finding::OFF_CPU:
      return off_cpu(verdict);
    case Finding::PINNED:
      return pinned(verdict);
    case Finding::SLOW_CALLBACK:
      return slow_callback(verdict);
    case Finding::SERIAL_SECTION:
      return serial_section(verdict);
    case Finding::UNFINISHED:
      return waited_in_vain(verdict);
    case Finding::SATURATED:
      break;
  }
  return saturated(verdict);
}

Finding Wording::describe(const Verdict& verdict) const {
  Finding finding{.cause = verdict.cause,
                  .cost = Duration(
                      std::llround(std::min(verdict.time / static_cast<double>(account_.processors), 9e18)))};
  std::tie(finding.text, finding.advice) = sentences_for(verdict);
  if (verdict.kind == none) return finding;
  finding.kind = profile_.kinds[verdict.kind].name;
  finding.source = verdict.charge.example != none
                       ? source_of(profile_, profile_.operations[verdict.charge.example])
                       : figures_of(verdict.kind).source;
  return finding;
}

Finding Wording::describe_unfinished() const {
  const UnfinishedFigures& first = summary_.unfinished.front();
  const std::size_t others = summary_.unfinished.size() - 1;
  return {.cause = Finding::UNFINISHED,
          .kind = first.name,
          .source = first.source,
          .cost = first.age,
          .text = fmt::format(
              "The {} {:?}{} had started on {:?} {} earlier, and was still {} when it was last seen{}.",
              printed(first.type), first.name, first.tags.empty() ? "" : fmt::format(", {:?},", first.tags),
              first.track, duration_text(first.age), first.is_blocked ? "blocked" : "running",
              others != 0 ? fmt::format(", and {} more had not ended", count_text(others)) : ""),
          .advice = first.is_blocked
                        ? "Find what should trigger the event that it waits for."
                        : "If it should have ended by then, look for an endless loop or a lock in it."};
}

}  // namespace debrief::analysis
