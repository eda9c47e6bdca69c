#include "recording/chunk_writer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "recording/claim.h"
#include "recording/digest.h"
#include "recording/format.h"
#include "regions/names.h"
#include "regions/thread_regions.h"

namespace debrief::detail {
namespace {

RecordedProcess describe_process(RecorderHost host) {
  constexpr std::size_t command_bytes = 4096;
  if (host.job == 0) host.job = random_id();
  RecordedProcess process{std::move(host), own_host_name(), command_of(getpid(), command_bytes)};
  process.zero_time = std::chrono::system_clock::now() - Duration(Clock::now());
  process.identity = own_identity();
  process.last_time = process.start_time;
  return process;
}

}  // namespace

ChunkWriter::ChunkWriter(const RecorderSetup& setup)
    : host_counts_(setup.options.counts),
      correct_counts_(setup.correct_counts),
      earlier_faults_(setup.options.regions ? std::optional(RegionTrace::all_faults()) : std::nullopt),
      passed_over_earlier_(operations_passed_over()),
      process_(describe_process(setup.options.host)) {
  const RecordingRun run = find_run(setup.query);
  process_.run = run.id;
  leader_ = run.leader;
  ClaimedFile claim = claim_recording(run.path, {{run.id, process_.job, process_.host_name, run.leader},
                                                 process_.nodes > 1,
                                                 setup.options.append,
                                                 pack(process_, {})});
  enter_run({claim.owner.key(), claim.owner.leader, run.path}, setup.query);
  path_ = claim.path;
  const bool writes_part = claim.owner.host != process_.host_name;
  chunks_.emplace(std::move(claim.file), path_, writes_part ? 0 : claim.owner.key());
  is_announced_ = claim.has_first_chunk;
  if (!is_announced_) write({});
  chunks_->keep_up();
}

bool ChunkWriter::account_for(const Batch& batch) {
  process_.received += batch.response_count;
  process_.links += batch.links.size();
  process_.callbacks += batch.callbacks.size();
  process_.region_events += batch.regions.size();
  process_.dropped = chunks_->dropped();
  const RecorderOptions::Counts counts = host_counts_ ? host_counts_() : RecorderOptions::Counts();
  const bool is_same = counts.expected == process_.expected && counts.ledger == process_.ledger;
  process_.expected = counts.expected;
  process_.ledger = counts.ledger;
  if (process_.start_time != INVALID_TIMESTAMP) process_.last_time = Clock::now();
  process_.passed_over = operations_passed_over() - passed_over_earlier_;
  if (earlier_faults_) {
    const RegionFaults now = RegionTrace::all_faults();
    process_.region_faults = {now.unmatched_ends - earlier_faults_->unmatched_ends,
                              now.unended - earlier_faults_->unended, now.dropped - earlier_faults_->dropped};
  }
  if (correct_counts_) correct_counts_(process_);
  return !std::exchange(is_announced_, true) || !is_same || batch.bytes() != 0 || batch.running;
}

std::string ChunkWriter::pack(const RecordedProcess& process, const Batch& batch) const {
  std::string chunk;
  build_message<wire::Chunk>(
      batch.bytes() / sizeof(capnp::word) + process.processors.size() + 8192,
      [&](wire::Chunk::Builder out) { write_chunk(out, process, leader_, batch); },
      [&](ByteSpan message) {
        if (message.size() >= max_chunk_bytes) throw LimitError("a chunk is too large");
        chunk = pack_chunk(message);
      });
  return chunk;
}

void ChunkWriter::write(const Batch& batch) try {
  MutexLock lock(mutex_);
  if (!account_for(batch)) return;
  const RecordedProcess process = process_;
  lock.unlock();
  chunks_->push(pack(process, batch), batch.response_count);
} catch (const std::bad_alloc&) {
  chunks_->drop(batch.response_count, no_memory);
} catch (const std::exception& error) {
  chunks_->drop(batch.response_count, error.what());
} catch (...) {
  chunks_->drop(batch.response_count, "its host could not give the counts");
}

void ChunkWriter::add_lane(RecordedLane lane) {
  const std::size_t bytes = 32 + lane.name.size() + lane.members.size() * sizeof(ProcessorId);
  const MutexLock lock(mutex_);
  if (std::ranges::find(process_.lanes, lane.id, &RecordedLane::id) != process_.lanes.end()) return;
  if (lane_bytes_ + bytes > limits::lane_bytes) return count_shortfall(Shortfall::LANES);
  process_.lanes.push_back(std::move(lane));
  lane_bytes_ += bytes;
  is_announced_ = false;
}

void ChunkWriter::add_note(std::string note) {
  const MutexLock lock(mutex_);
  if (process_.notes.size() == limits::host_notes || std::ranges::count(process_.notes, note) != 0) return;
  process_.notes.push_back(std::move(note));
  is_announced_ = false;
}

void ChunkWriter::drop(const Dropped& dropped, std::string_view cause) {
  const MutexLock lock(mutex_);
  process_.received += dropped.responses;
  process_.links += dropped.links;
  process_.callbacks += dropped.callbacks;
  process_.region_events += dropped.region_events;
  chunks_->drop(dropped.responses, cause);
}

void ChunkWriter::finish() {
  chunks_->drain();
  std::map<std::string, std::string> kinds;
  try {
    kinds = task_kind_groups();
  } catch (const std::bad_alloc&) {
    chunks_->drop(0, no_memory);
  }
  MutexLock lock(mutex_);
  process_.has_ended = true;
  process_.task_kind_groups = std::move(kinds);
  is_announced_ = false;
  lock.unlock();
  write({});
}

void ChunkWriter::report() {
  if (chunks_->dropped() == 0) return;
  MutexLock lock(mutex_);
  const std::uint64_t received = process_.received;
  lock.unlock();
  try_to_warn([&] {
    return fmt::format("the recording {:?} lacks {} of {} responses", path_, chunks_->dropped(), received);
  });
}

}  // namespace debrief::detail
