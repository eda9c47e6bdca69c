#include "recording/chunk_codec.h"

#include <algorithm>

#include "measurements/regions.h"
#include "recording/region_codec.h"
#include "recording/running_codec.h"

namespace debrief::detail {
namespace {

void write_ids(capnp::List<std::uint64_t>::Builder out, const std::vector<ProcessorId>& ids) {
  for (unsigned i = 0; i < ids.size(); ++i) out.set(i, ids[i].id);
}

void write_lane(wire::Lane::Builder out, const RecordedLane& lane) {
  out.setId(lane.id.id);
  out.setName(to_wire(bytes_of(std::string_view(lane.name))));
  if (!lane.members.empty()) write_ids(out.initMembers(wire_size(lane.members)), lane.members);
  if (lane.thread) out.setThread(*lane.thread);
}

void write_process(wire::Process::Builder out, const RecordedProcess& process, const ProcessName& leader) {
  out.setJob(process.job);
  out.setNode(process.node);
  out.setNodes(process.nodes);
  out.setHost(to_wire(bytes_of(std::string_view(process.host_name))));
  auto command = out.initCommand(wire_size(process.command));
  for (unsigned i = 0; i < command.size(); ++i)
    command.set(i, to_wire(bytes_of(std::string_view(process.command[i]))));
  out.setZeroTime(process.zero_time.time_since_epoch().count());
  write_ids(out.initProcessors(wire_size(process.processors)), process.processors);
  out.setOneIn(process.one_in);
  out.setHasLinks(process.has_links);
  out.setRun(process.run);
  out.setIdentity(process.identity);
  out.getLeader().setSpace(leader.space);
  out.getLeader().setPid(leader.pid);
  out.getLeader().setStarted(leader.started);
  auto lanes = out.initLanes(wire_size(process.lanes));
  for (unsigned i = 0; i < lanes.size(); ++i) write_lane(lanes[i], process.lanes[i]);
  out.setDependenciesUnknown(!process.knows_dependencies);
  out.setStartTime(process.start_time);
  auto notes = out.initNotes(wire_size(process.notes));
  for (unsigned i = 0; i < notes.size(); ++i)
    notes.set(i, to_wire(bytes_of(std::string_view(process.notes[i]))));
}

void write_faults(wire::RegionFaults::Builder out, const RegionFaults& faults) {
  out.setUnmatchedEnds(faults.unmatched_ends);
  out.setUnended(faults.unended);
  out.setDropped(faults.dropped);
}

void write_counts(wire::Counts::Builder out, const RecordedProcess& process) {
  out.setTime(process.last_time);
  out.setExpected(process.expected);
  out.setReceived(process.received);
  out.setDropped(process.dropped);
  out.setPassedOver(process.passed_over);
  out.setLinks(process.links);
  out.setCallbacks(process.callbacks);
  out.setRegionEvents(process.region_events);
  if (process.region_faults != RegionFaults()) write_faults(out.initRegionFaults(), process.region_faults);
  auto ledger = out.getLedger();
  ledger.setRequested(process.ledger.requested);
  ledger.setDelivered(process.ledger.delivered);
  ledger.setSuppressed(process.ledger.suppressed);
  ledger.setDropped(process.ledger.dropped);
  ledger.setLost(process.ledger.lost);
  ledger.setThrew(process.ledger.threw);
}

void write_link(wire::Link::Builder out, const EventLink& link) {
  out.setKind(static_cast<wire::Link::Kind>(link.kind));
  out.setEvent(link.event.id);
  out.setAfter(link.after.id);
  out.setTask(link.task.id);
  out.setTime(link.time);
  out.setSince(link.since);
  out.setCallback(link.callback);
  out.setThread(link.thread);
  out.setAsleep(link.asleep.count());
}

}  // namespace

void Batch::append(const Batch& other) {
  responses.reserve(responses.size() + other.responses.size());
  links.reserve(links.size() + other.links.size());
  regions.reserve(regions.size() + other.regions.size());
  std::vector<RecordedCallback> calls = other.callbacks;
  callbacks.reserve(callbacks.size() + calls.size());
  std::ranges::move(calls, std::back_inserter(callbacks));
  callback_bytes += other.callback_bytes;
  responses.insert(responses.end(), other.responses.begin(), other.responses.end());
  response_count += other.response_count;
  links.insert(links.end(), other.links.begin(), other.links.end());
  regions.insert(regions.end(), other.regions.begin(), other.regions.end());
}

void write_chunk(wire::Chunk::Builder out, const RecordedProcess& process, const ProcessName& leader,
                 const Batch& batch) {
  out.setMarker(wire::CHUNK_MARKER);
  write_process(out.initProcess(), process, leader);
  write_counts(out.initCounts(), process);
  out.setIsLast(process.has_ended);
  out.setWritten(Duration(std::chrono::system_clock::now().time_since_epoch()).count());
  if (!batch.responses.empty()) out.setResponses(to_wire(batch.responses));
  auto links = out.initLinks(wire_size(batch.links));
  for (unsigned i = 0; i < links.size(); ++i) write_link(links[i], batch.links[i]);
  write_region_events(out, batch.regions);
  write_callbacks(out, batch.callbacks);
  if (batch.running) write_running(out, *batch.running);
  auto kinds = out.initTaskKinds(wire_size(process.task_kind_groups));
  for (unsigned i = 0; const auto& [name, groups] : process.task_kind_groups) {
    kinds[i].setName(to_wire(bytes_of(std::string_view(name))));
    kinds[i++].setGroups(to_wire(bytes_of(std::string_view(groups))));
  }
}

RecordedProcess read_process(wire::Process::Reader in, MessageView& view) {
  RecordedProcess process{{in.getJob(), in.getNode(), in.getNodes(),
                           read_ids<ProcessorId>(in.getProcessors(), view), in.getOneIn(), in.getHasLinks()},
                          read_text(in.getHost()),
                          view.to_vector(in.getCommand(), read_text),
                          std::chrono::sys_time<Duration>(Duration(in.getZeroTime()))};
  process.run = in.getRun();
  process.identity = in.getIdentity();
  process.knows_dependencies = !in.getDependenciesUnknown();
  process.start_time = in.getStartTime();
  return process;
}

void read_new_lanes(wire::Process::Reader in, MessageView& view, std::vector<RecordedLane>& lanes) {
  const auto listed = view.bounded(in.getLanes());
  for (auto i = static_cast<unsigned>(lanes.size()); i < listed.size(); ++i) {
    const wire::Lane::Reader each = listed[i];
    RecordedLane lane{
        {{each.getId()}}, read_text(each.getName()), read_ids<ProcessorId>(each.getMembers(), view)};
    if (std::in_range<std::uint32_t>(each.getThread()))
      lane.thread = static_cast<std::uint32_t>(each.getThread());
    lanes.push_back(std::move(lane));
  }
}

Owner read_owner(wire::Process::Reader in) {
  const auto leader = in.getLeader();
  return {in.getRun(),
          in.getJob(),
          read_text(in.getHost()),
          {leader.getSpace(), leader.getPid(), leader.getStarted()}};
}

void read_counts(wire::Chunk::Reader in, MessageView& view, RecordedProcess& process) {
  const auto raise = [](std::uint64_t& count, std::uint64_t value) { count = std::max(count, value); };
  const wire::Counts::Reader counts = in.getCounts();
  process.has_ended |= in.getIsLast();
  process.last_time = std::max<Timestamp>(process.last_time, counts.getTime());
  if (in.getRunningTime() > process.running.time) process.running = read_running(in, view);
  raise(process.expected, counts.getExpected());
  raise(process.received, counts.getReceived());
  raise(process.dropped, counts.getDropped());
  raise(process.passed_over, counts.getPassedOver());
  raise(process.links, counts.getLinks());
  raise(process.callbacks, counts.getCallbacks());
  raise(process.ledger.requested, counts.getLedger().getRequested());
  raise(process.ledger.delivered, counts.getLedger().getDelivered());
  raise(process.ledger.suppressed, counts.getLedger().getSuppressed());
  raise(process.ledger.dropped, counts.getLedger().getDropped());
  raise(process.ledger.lost, counts.getLedger().getLost());
  raise(process.ledger.threw, counts.getLedger().getThrew());
  raise(process.region_events, counts.getRegionEvents());
  process.read += in.getDiscarded().getResponses();
  process.links_read += in.getDiscarded().getLinks();
  process.callbacks_read += in.getDiscarded().getCallbacks();
  process.region_events_read += in.getDiscarded().getRegionEvents();
  const RegionFaults faults = read_faults(counts.getRegionFaults());
  raise(process.region_faults.unmatched_ends, faults.unmatched_ends);
  raise(process.region_faults.unended, faults.unended);
  raise(process.region_faults.dropped, faults.dropped);
  const auto notes = view.bounded(in.getProcess().getNotes());
  for (auto i = process.notes.size(); i < std::min<std::size_t>(notes.size(), limits::host_notes); ++i)
    process.notes.push_back(read_text(notes[static_cast<unsigned>(i)]));
  for (const wire::TaskKind::Reader kind : view.bounded(in.getTaskKinds()))
    process.task_kind_groups[read_text(kind.getName())] = read_text(kind.getGroups());
}

EventLink read_link(wire::Link::Reader in) {
  return {static_cast<EventLink::Kind>(in.getKind()),
          {in.getEvent()},
          {in.getAfter()},
          {in.getTask()},
          in.getTime(),
          in.getSince(),
          in.getCallback(),
          in.getThread(),
          Duration(in.getAsleep())};
}

}  // namespace debrief::detail
