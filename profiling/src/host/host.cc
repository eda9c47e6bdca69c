#include <debrief/profiling/counter_events.h>
#include <debrief/profiling/host/host.h>
#include <fmt/format.h>

#include "host/host_recording.h"
#include "host/implicit_recording.h"
#include "host/off_cpu.h"
#include "recording/claim.h"
#include "regions/names.h"
#include "regions/thread_regions.h"

namespace debrief::hosting {
namespace {

constinit std::atomic<std::uint32_t> next_named_lane{first_named_lane};

struct OutsideThread {
  std::uint64_t recording = 0;
  std::uint32_t number = 0;
  OffCpuWindow window{};
  Timestamp last_action = INVALID_TIMESTAMP;
};

/// The calling thread, which gets its number now if it has none in that recording.
OutsideThread& outside_thread_of(HostRecording& recording) {
  static constinit thread_local OutsideThread own;
  if (own.recording != recording.serial()) own = {recording.serial(), recording.outside_threads++};
  return own;
}

}  // namespace

Host::Host(const HostDescription& description) {
  ImplicitRecording::open_only_when_needed();
  try {
    configure(RecordingSettings::from_environment());
  } catch (const std::exception& error) {
    warn(error.what());
  }
  open(description, false);
}

Host::Host(RecordingSettings settings) {
  configure(std::move(settings));
  ImplicitRecording::open_only_when_needed();
  if (!ImplicitRecording::goes_to(settings_.path)) ImplicitRecording::cancel_unless_open();
}

Host::~Host() { close(); }

void Host::configure(RecordingSettings settings) {
  if (settings.one_in == 0) throw UsageError("a recording's one_in must be at least 1");
  if (!settings.path.empty()) {
    if (!settings.counters.empty()) recorder_request_.add_counters(settings.counters);
    for (const std::string& name : recorder_request_.counter_events()) {
      if (find_counter_event(name).status == CountStatus::NO_SUCH_EVENT)
        throw UsageError(fmt::format("cannot record the counter {:?}: PAPI has no such event", name));
    }
    check_recording_file(settings.path);
  }
  settings_ = std::move(settings);
}

void Host::start(const HostDescription& description) {
  if (recording_) throw UsageError("a host cannot be started twice");
  open(description, false);
}

void Host::open(const HostDescription& description, bool is_implicit) {
  node_ = description.node;
  next_id_ |= std::uint64_t{node_} << node_shift;
  if (settings_.path.empty()) return;
  try {
    recording_ = std::make_shared<HostRecording>(settings_, description, is_implicit);
    is_recording_ = true;
  } catch (const std::exception& error) {
    warn(error.what());  // It is too late to refuse: other nodes may be counting on this one.
  }
}

void Host::close() {
  is_recording_ = false;
  if (recording_) recording_->close();
}

ProcessorId Host::add_lane(std::string_view name, ProcessorKind kind) {
  if (kind == ProcessorKind::NONE || kind >= ProcessorKind::GROUP)
    throw UsageError(fmt::format("the lane {:?} needs the kind of a single processor", name));
  return name_lane(kind, name, {});
}

ProcessorId Host::add_lane_group(std::string_view name, std::span<const ProcessorId> members) {
  if (members.empty()) throw UsageError(fmt::format("the group of lanes {:?} has no member", name));
  return name_lane(ProcessorKind::GROUP, name, members);
}

ProcessorId Host::name_lane(ProcessorKind kind, std::string_view name, std::span<const ProcessorId> members) {
  const ProcessorId id = ProcessorId::make(node_, kind, next_named_lane++);
  describe_group(id, name, members);
  return id;
}

void Host::describe_group(ProcessorId group, std::string_view name, std::span<const ProcessorId> members) {
  if (!is_recording()) return;
  if_memory_allows([&] {
    recording_->recorder().add_lane(
        {group, clip_name(name, limits::lane_name_length), {members.begin(), members.end()}});
  });
}

void Host::add_note(std::string_view sentence) {
  constexpr std::size_t longest = 1024;
  if (is_recording())
    if_memory_allows([&] { recording_->recorder().add_note(clip_name(sentence, longest)); });
}

ProcessorId Host::lane_of_this_thread() {
  if (const ProcessorId bound = ThreadRegions::bound_lane(); bound.exists()) return bound;
  static constinit thread_local std::uint64_t named_in_recording = 0;
  ProcessorId lane;
  if_memory_allows([&] {
    const std::uint32_t thread = ThreadRegions::get().number();
    lane = ProcessorId::make(node_, ProcessorKind::CPU, first_thread_lane + thread);
    if (!is_recording() || named_in_recording == recording_->serial()) return;
    recording_->recorder().add_lane({.id = lane, .name = fmt::format("thread {}", thread), .thread = thread});
    named_in_recording = recording_->serial();
  });
  return lane;
}

EventId Host::merge(std::span<const EventId> inputs) {
  if (inputs.size() <= 1) return inputs.empty() ? EventId() : inputs.front();
  const EventId merged = new_id();
  for (const EventId input : inputs) {
    if (input.exists()) link({.kind = EventLink::MERGE, .event = merged, .after = input});
  }
  return merged;
}

void Host::link(const EventLink& link) {
  if (wants_links()) recording_->recorder().add(link);
}

std::uint32_t Host::number_of_this_thread() {
  return wants_links() ? outside_thread_of(*recording_).number : 0;
}

void Host::link_from_thread(EventLink link) {
  if (!wants_links()) return;
  OutsideThread& own = outside_thread_of(*recording_);
  link.thread = own.number;
  if (own.window.is_due(link.time)) {
    const bool is_wait = link.kind == EventLink::WAIT || link.kind == EventLink::DRAIN;
    const Timestamp acted = is_wait ? link.since : link.time;
    // The thread was awake for its last action, which may lie just inside the window.
    const Timestamp since = std::max(own.window.start(), own.last_action);
    const Timestamp slept = own.window.sample(link.time).asleep.count() - (link.time - acted);
    if (slept >= OffCpuWindow::least_length)
      this->link({.kind = EventLink::THREAD_ASLEEP,
                  .time = acted,
                  .since = since,
                  .thread = own.number,
                  .asleep = Duration(slept)});
  }
  own.last_action = link.time;
  if (link.kind != EventLink::THREAD_LAUNCH || own.number != 0) this->link(link);
}

void Host::record(RecordedCallback call) {
  if (wants_links()) recording_->recorder().add(std::move(call));
}

bool Host::selects(std::string_view name) {
  if (!is_recording() || passes_over(name) || !sampler_.picks_next(settings_.one_in)) return false;
  ++recording_->expected;
  return true;
}

bool Host::passes_over(std::string_view name) {
  if (!passes_over_task_kind(name)) return false;
  if (is_recording()) ++recording_->passed_over;
  return true;
}

void Host::record(ByteSpan response) {
  if (is_recording()) recording_->recorder().add_response(response);
}

void Host::count(std::uint64_t Ledger::*entry, std::uint64_t requests) {
  if (is_recording()) recording_->ledger_entry(entry) += requests;
}

}  // namespace debrief::hosting
