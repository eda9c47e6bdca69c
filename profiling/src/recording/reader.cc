#include <debrief/profiling/recording.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>

#include "recording/chunk_codec.h"
#include "recording/chunk_scanner.h"
#include "recording/chunk_times.h"
#include "recording/file_names.h"
#include "recording/format.h"
#include "recording/region_codec.h"
#include "recording/running_codec.h"

namespace debrief {
namespace {

using namespace detail;

/// Names the node only if there are others.
std::string counted_on(std::uint64_t count, std::string_view noun, const RecordedProcess& process) {
  return fmt::format("{} {}{}{}", count, noun, count == 1 ? "" : "s",
                     process.nodes > 1 ? fmt::format(" of node {}", process.node) : "");
}

bool has_repeats(const RecordedProcess& process) {
  return process.read > process.received || process.links_read > process.links ||
         process.region_events_read > process.region_events || process.callbacks_read > process.callbacks;
}

void add_gaps(const RecordedProcess& process, std::vector<std::string>& gaps) {
  const auto excess = [](std::uint64_t more, std::uint64_t less) { return more > less ? more - less : 0; };
  const std::uint64_t unread = excess(excess(process.received, process.dropped), process.read);
  if (!process.has_ended) {
    gaps.push_back(
        fmt::format("{} did not close the recording: it was killed, did not shut down, ran out of disk or is "
                    "still running",
                    process.nodes > 1 ? fmt::format("node {}", process.node) : "the program"));
  }
  if (process.unfinished() != 0) {
    const std::string operations = counted_on(process.unfinished(), "operation", process);
    gaps.push_back(process.has_ended ? fmt::format("the program exited before {} finished", operations)
                                     : fmt::format("the recording ends before {} did", operations));
  }
  if (process.dropped != 0)
    gaps.push_back(counted_on(process.dropped, "response", process) + " could not be written");
  if (unread != 0) gaps.push_back("the file has lost " + counted_on(unread, "response", process));
  if (has_repeats(process)) gaps.emplace_back("the file has some chunks twice, which are counted twice");
  if (process.links > process.links_read)
    gaps.push_back("the file lacks " + counted_on(process.links - process.links_read, "link", process));
  if (process.callbacks > process.callbacks_read)
    gaps.push_back("the file lacks " +
                   counted_on(process.callbacks - process.callbacks_read, "callback", process));
  if (process.region_events > process.region_events_read)
    gaps.push_back("the file lacks " +
                   counted_on(process.region_events - process.region_events_read, "region event", process));
}

}  // namespace

class RecordingReader::State {
 public:
  State(const std::string& path, std::optional<CalendarTime> since);

  void read(const Visitor& visitor);
  std::vector<std::string> gaps() const;

  /// Of all the files so far.
  std::uint64_t position() const { return earlier_.bytes + scanner_->position(); }
  std::uint64_t damaged_bytes() const { return earlier_.damaged_bytes + scanner_->damaged_bytes(); }

  std::uint64_t size = 0;
  std::vector<RecordedProcess> processes;
  std::optional<CalendarTime> discarded_until;
  std::uint64_t malformed_chunks = 0;  // Their checksums hold, so the writer was at fault.

 private:
  /// What is left to visit of the present chunk.
  struct Contents {
    std::size_t process = 0;
    ByteSpan responses;
    std::vector<EventLink> links{};
    std::vector<RegionPath> paths{};
    std::vector<RegionEvent> regions{};
    std::vector<RecordedCallback> callbacks{};
  };

  /// Of the files before the present one.
  struct Earlier {
    std::uint64_t bytes = 0;
    std::uint64_t damaged_bytes = 0;
    bool is_cut_off = false;
    bool has_later_version = false;
  };

  [[noreturn]] void refuse(const std::string& path);
  Earlier so_far() const;
  void skip_older(ChunkScanner& scanner) const;
  bool open_next_part();
  bool advance();
  Contents open(ByteSpan bytes);
  std::optional<ProfilingResponse> next_response();

  const std::optional<CalendarTime> since_;
  std::unique_ptr<ChunkScanner> scanner_;
  Earlier earlier_;
  std::deque<std::string> parts_;  // Those that are yet to be read.
  std::vector<std::string> unreadable_parts_;
  std::map<std::pair<std::uint64_t, NodeId>, std::size_t> positions_;
  CheckedMessage message_;
  std::optional<Contents> contents_;
};

RecordingReader::State::State(const std::string& path, std::optional<CalendarTime> since)
    : since_(since), scanner_(std::make_unique<ChunkScanner>(path)) {
  if (!advance()) refuse(path);
  size = scanner_->size();
  const Owner owner{processes.front().run, processes.front().job};
  for (const std::string& part : part_files(follow_links(path), owner.key())) {
    std::error_code error;
    const std::uintmax_t bytes = std::filesystem::file_size(part, error);
    size += error ? 0 : bytes;
    parts_.push_back(part);
  }
  if (!since_) return;
  processes.clear();
  positions_.clear();
  skip_older(*scanner_);
  advance();
}

void RecordingReader::State::skip_older(ChunkScanner& scanner) const {
  if (since_) scanner.seek(position_before(scanner, *since_));
}

void RecordingReader::State::refuse(const std::string& path) {
  ChunkScanner& scanner = *scanner_;
  if (scanner.size() == 0) throw DecodeError(fmt::format("{:?} is empty", path));
  if (!scanner.begins_with_signature())
    throw DecodeError(fmt::format("{:?} is not a Debrief recording", path));
  if (scanner.later_version() != 0) {
    throw DecodeError(fmt::format("{:?} is in format {}, from a newer Debrief; this one reads format {}",
                                  path, scanner.later_version(), recording_version));
  }
  throw DecodeError(fmt::format("{:?} is damaged, and no part of it is intact", path));
}

RecordingReader::State::Earlier RecordingReader::State::so_far() const {
  return {position(), damaged_bytes(), earlier_.is_cut_off || scanner_->is_cut_off(),
          earlier_.has_later_version || scanner_->later_version() != 0};
}

bool RecordingReader::State::open_next_part() {
  while (!parts_.empty()) {
    const std::string part = std::move(parts_.front());
    parts_.pop_front();
    try {
      auto next = std::make_unique<ChunkScanner>(part);
      skip_older(*next);
      earlier_ = so_far();
      scanner_ = std::move(next);
      return true;
    } catch (const UsageError& error) {
      unreadable_parts_.emplace_back(error.what());
    }
  }
  return false;
}

bool RecordingReader::State::advance() {
  contents_.reset();
  do {
    while (const std::optional<ByteSpan> bytes = scanner_->next()) {
      try {
        contents_ = open(*bytes);
        return true;
      } catch (const DecodeError&) {
        ++malformed_chunks;
      }
    }
  } while (open_next_part());
  return false;
}

RecordingReader::State::Contents RecordingReader::State::open(ByteSpan bytes) {
  message_ = check_message(bytes, wire::CHUNK_MARKER, "chunk");
  MessageView view(message_.bytes, "chunk");
  return view.guarded([&] {
    const auto chunk = view.root<wire::Chunk>();
    RecordedProcess process = read_process(chunk.getProcess(), view);
    Contents contents{.responses = from_wire(chunk.getResponses())};
    for (const wire::Link::Reader link : view.bounded(chunk.getLinks()))
      contents.links.push_back(read_link(link));
    contents.regions = read_region_events(chunk, view, contents.paths);
    contents.callbacks = read_callbacks(chunk, view);
    const auto [entry, is_new] = positions_.try_emplace({process.job, process.node}, processes.size());
    contents.process = entry->second;
    if (is_new) processes.push_back(std::move(process));
    read_new_lanes(chunk.getProcess(), view, processes[contents.process].lanes);
    read_counts(chunk, view, processes[contents.process]);
    if (chunk.hasDiscarded()) {
      discarded_until =
          std::max(discarded_until.value_or(CalendarTime()), calendar_time(chunk.getDiscarded().getUntil()));
    }
    return contents;
  });
}

std::optional<ProfilingResponse> RecordingReader::State::next_response() {
  try {
    if (!contents_->responses.empty()) return ProfilingResponse(take_response(contents_->responses));
  } catch (const DecodeError&) {
    ++malformed_chunks;
    contents_->responses = {};
  }
  return std::nullopt;
}

void RecordingReader::State::read(const Visitor& visitor) {
  for (; contents_; advance()) {
    RecordedProcess& process = processes[contents_->process];
    if (visitor.process) visitor.process(process);
    while (const std::optional<ProfilingResponse> response = next_response()) {
      ++process.read;
      if (visitor.response) visitor.response(*response);
    }
    for (const EventLink& link : std::exchange(contents_->links, {})) {
      ++process.links_read;
      if (visitor.link && link.kind <= EventLink::THREAD_ASLEEP) visitor.link(link);
    }
    for (const RecordedCallback& call : std::exchange(contents_->callbacks, {})) {
      ++process.callbacks_read;
      if (visitor.callback) visitor.callback(call);
    }
    for (const RegionEvent& event : std::exchange(contents_->regions, {})) {
      ++process.region_events_read;
      if (visitor.region && event.kind <= RegionEvent::RECEIVE) visitor.region(event);
    }
  }
}

std::vector<std::string> RecordingReader::State::gaps() const {
  std::vector<std::string> gaps = unreadable_parts_;
  const Earlier files = so_far();
  if (files.damaged_bytes != 0) {
    gaps.push_back(fmt::format("{} of the file's {} bytes are damaged{}, and were passed over",
                               files.damaged_bytes, size,
                               files.has_later_version ? " or from a newer Debrief" : ""));
  }
  if (malformed_chunks != 0)
    gaps.push_back(fmt::format("{} of the file's chunks are malformed", malformed_chunks));
  if (files.is_cut_off) gaps.emplace_back("the file is cut off in the middle of a chunk");
  if (since_) return gaps;
  // For each job, how many of its nodes were found, and how many it has.
  std::map<std::uint64_t, std::pair<std::uint32_t, std::uint32_t>> jobs;
  for (const RecordedProcess& process : processes) {
    add_gaps(process, gaps);
    jobs[process.job] = {jobs[process.job].first + 1, process.nodes};
  }
  for (const auto& [job, nodes] : jobs) {
    if (nodes.first >= nodes.second) continue;
    gaps.push_back(
        fmt::format("the file has only {} of the job's {} nodes; if their hosts share no file "
                    "system, join the hosts' files with cat",
                    nodes.first, nodes.second));
  }
  return gaps;
}

RecordingReader::RecordingReader(const std::string& path)
    : state_(std::make_unique<State>(path, std::nullopt)) {}
RecordingReader::RecordingReader(const std::string& path, CalendarTime since)
    : state_(std::make_unique<State>(path, since)) {}
RecordingReader::RecordingReader(RecordingReader&& other) noexcept = default;
RecordingReader& RecordingReader::operator=(RecordingReader&& other) noexcept = default;
RecordingReader::~RecordingReader() = default;

void RecordingReader::read(const Visitor& visitor) { state_->read(visitor); }

std::uint64_t RecordingReader::size() const { return state_->size; }

double RecordingReader::fraction_read() const {
  // A part may have grown meanwhile.
  return std::min(static_cast<double>(state_->position()) / static_cast<double>(size()), 1.0);
}

const std::vector<RecordedProcess>& RecordingReader::processes() const { return state_->processes; }

std::vector<std::string> RecordingReader::gaps() const { return state_->gaps(); }

bool RecordingReader::is_damaged() const {
  return state_->damaged_bytes() != 0 || state_->malformed_chunks != 0 ||
         std::ranges::any_of(state_->processes, has_repeats);
}

std::optional<CalendarTime> RecordingReader::discarded_until() const { return state_->discarded_until; }

RecordingStatus RecordingStatus::of(const std::string& path) {
  const RecordingReader check(path);
  const std::string file = follow_links(path);
  const Owner owner = Owner::of(file).value_or(Owner());
  const CalendarTime now = std::chrono::system_clock::now();
  // This comes first, so that a run which has ended is seen with its last chunk.
  const bool is_live = detail::is_live(Descriptor(file, O_RDONLY | O_NONBLOCK), file, owner,
                                       std::chrono::floor<std::chrono::seconds>(now.time_since_epoch()));
  ChunkScanner scanner(path);
  const CalendarTime start = start_of_file(scanner).value_or(now);
  LastChunk last = last_chunk_of(scanner).value_or(LastChunk{start, start});
  for (const std::string& name : part_files(file, owner.key())) {
    ChunkScanner part(name);
    if (const std::optional<LastChunk> own = last_chunk_of(part); own && own->time > last.time) last = *own;
  }
  return {is_live, start, last.time + (is_live ? std::max(now - last.written, Duration()) : Duration())};
}

}  // namespace debrief
