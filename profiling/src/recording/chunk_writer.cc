#include "recording/chunk_writer.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "recording/format.h"
#include "regions/names.h"
#include "regions/thread_regions.h"

namespace debrief::detail {
namespace {

std::vector<std::string> own_command() {
  std::string text(4096, '\0');
  text.resize(static_cast<std::size_t>(
      std::ifstream("/proc/self/cmdline").read(text.data(), std::ssize(text)).gcount()));
  std::vector<std::string> words;
  std::istringstream in(text);
  for (std::string word; std::getline(in, word, '\0');) words.push_back(word);
  return words;
}

RecordedProcess describe_process(RecorderHost host) {
  if (std::random_device random; host.job == 0)
    host.job = std::uniform_int_distribution<std::uint64_t>(1)(random);
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return {std::move(host), name.data(), own_command(),
          std::chrono::system_clock::now() - Duration(Clock::now())};
}

}  // namespace

ChunkWriter::ChunkWriter(const std::string& path, RecorderOptions options)
    : path_(path),
      host_counts_(std::move(options.counts)),
      earlier_faults_(options.regions ? std::optional(all_region_faults()) : std::nullopt),
      passed_over_earlier_(operations_passed_over()),
      file_(path, options.append),
      process_(describe_process(std::move(options.host))) {
  write({});
}

std::optional<RecordedProcess> ChunkWriter::account_for(const Batch& batch) {
  const std::lock_guard lock(mutex_);
  const RecorderOptions::Counts counts = host_counts_ ? host_counts_() : RecorderOptions::Counts();
  const bool is_same = counts.expected == process_.expected && counts.ledger == process_.ledger;
  if (std::exchange(is_announced_, true) && is_same && batch.bytes() == 0) return std::nullopt;
  process_.expected = counts.expected;
  process_.ledger = counts.ledger;
  process_.received += batch.response_count;
  process_.passed_over = operations_passed_over() - passed_over_earlier_;
  process_.links += batch.links.size();
  process_.region_events += batch.regions.size();
  if (earlier_faults_) {
    const RegionFaults now = all_region_faults();
    process_.region_faults = {now.unmatched_ends - earlier_faults_->unmatched_ends,
                              now.unended - earlier_faults_->unended, now.dropped - earlier_faults_->dropped};
  }
  return process_;
}

void ChunkWriter::write(const Batch& batch) {
  if (getpid() != owner_) return;
  const std::optional<RecordedProcess> process = account_for(batch);
  if (!process) return;
  std::error_code error;
  try {
    build_message<wire::Chunk>(
        batch.bytes() / sizeof(capnp::word) + process->processors.size() + 8192,
        [&](wire::Chunk::Builder out) { write_chunk(out, *process, batch); },
        [&](ByteSpan message) {
          error = message.size() < max_chunk_bytes ? file_.append(message)
                                                   : std::make_error_code(std::errc::message_size);
        });
  } catch (const std::bad_alloc&) {
    error = std::make_error_code(std::errc::not_enough_memory);
  }
  if (error) note_failure(batch.response_count, error.message());
}

void ChunkWriter::drop(std::string_view cause) {
  {
    const std::lock_guard lock(mutex_);
    ++process_.received;
  }
  note_failure(1, cause);
}

void ChunkWriter::note_failure(std::uint64_t responses, std::string_view cause) {
  const std::lock_guard lock(mutex_);
  process_.dropped += responses;
  if (!std::exchange(has_failed_, true))
    warn(fmt::format("cannot write to the recording {:?}: {}; the program goes on", path_, cause));
}

void ChunkWriter::finish() {
  process_.has_ended = true;
  process_.task_kind_groups = task_kind_groups();
  is_announced_ = false;
  write({});
  if (process_.dropped != 0) {
    warn(fmt::format("the recording {:?} lacks {} of {} responses", path_, process_.dropped,
                     process_.received));
  }
}

}  // namespace debrief::detail
