#include <debrief/profiling/recording.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "recording/chunk_codec.h"
#include "recording/chunk_scanner.h"
#include "recording/format.h"
#include "recording/region_codec.h"

namespace debrief {
namespace {

using namespace detail;

/// Takes the first message off `stream`. Throws `DecodeError`.
ProfilingResponse take_response(ByteSpan& stream) {
  std::array<std::uint32_t, 2> frame{};  // The number of further segments, and the words in the first.
  if (stream.size() >= sizeof frame) std::memcpy(frame.data(), stream.data(), sizeof frame);
  const std::size_t size = (std::size_t{frame[1]} + 1) * sizeof(capnp::word);
  if (size > stream.size()) throw_damaged("chunk", "a response is cut off");
  return ProfilingResponse(std::exchange(stream, stream.subspan(size)).first(size));
}

/// Names the node only if there are others.
std::string counted_on(std::uint64_t count, std::string_view noun, const RecordedProcess& process) {
  return fmt::format("{} {}{}{}", count, noun, count == 1 ? "" : "s",
                     process.nodes > 1 ? fmt::format(" of node {}", process.node) : "");
}

bool has_repeats(const RecordedProcess& process) {
  return process.read > process.received || process.links_read > process.links ||
         process.region_events_read > process.region_events;
}

void add_gaps(const RecordedProcess& process, std::vector<std::string>& gaps) {
  const auto excess = [](std::uint64_t more, std::uint64_t less) { return more > less ? more - less : 0; };
  const std::uint64_t unanswered = excess(process.expected, process.received);
  const std::uint64_t unwritten = process.dropped + (process.has_ended ? unanswered : 0);
  const std::uint64_t unread = excess(excess(process.received, process.dropped), process.read);
  if (!process.has_ended) {
    gaps.push_back(
        fmt::format("{} did not close the recording: it was killed, did not shut down, ran out of disk or is "
                    "still running",
                    process.nodes > 1 ? fmt::format("node {}", process.node) : "the program"));
  }
  if (!process.has_ended && unanswered != 0)
    gaps.push_back("the recording ends before " + counted_on(unanswered, "operation", process) + " did");
  if (unwritten != 0) gaps.push_back(counted_on(unwritten, "response", process) + " could not be written");
  if (unread != 0) gaps.push_back("the file has lost " + counted_on(unread, "response", process));
  if (has_repeats(process)) gaps.emplace_back("the file has some chunks twice, which are counted twice");
  if (process.links > process.links_read)
    gaps.push_back("the file lacks " + counted_on(process.links - process.links_read, "link", process));
  if (process.region_events > process.region_events_read)
    gaps.push_back("the file lacks " +
                   counted_on(process.region_events - process.region_events_read, "region event", process));
}

}  // namespace

class RecordingReader::State {
 public:
  explicit State(const std::string& path);

  void read(const Visitor& visitor);
  std::vector<std::string> gaps() const;

  ChunkScanner scanner;
  std::vector<RecordedProcess> processes;
  std::uint64_t malformed_chunks = 0;  // Their checksums hold, so the writer was at fault.

 private:
  /// What is left to visit of the present chunk.
  struct Contents {
    std::size_t process = 0;
    ByteSpan responses;
    std::vector<EventLink> links{};
    std::vector<RegionPath> paths{};
    std::vector<RegionEvent> regions{};
  };

  bool advance();
  Contents open(ByteSpan bytes);
  std::optional<ProfilingResponse> next_response();

  std::map<std::pair<std::uint64_t, NodeId>, std::size_t> positions_;
  CheckedMessage message_;
  std::optional<Contents> contents_;
};

RecordingReader::State::State(const std::string& path) : scanner(path) {
  if (advance()) return;
  if (scanner.size() == 0) throw DecodeError(fmt::format("{:?} is empty", path));
  if (!scanner.begins_with_signature())
    throw DecodeError(fmt::format("{:?} is not a Debrief recording", path));
  if (scanner.later_version() != 0) {
    throw DecodeError(fmt::format("{:?} is in format {}, from a newer Debrief; this one reads format {}",
                                  path, scanner.later_version(), recording_version));
  }
  throw DecodeError(fmt::format("{:?} is damaged, and no part of it is intact", path));
}

bool RecordingReader::State::advance() {
  contents_.reset();
  while (const std::optional<ByteSpan> bytes = scanner.next()) {
    try {
      contents_ = open(*bytes);
      return true;
    } catch (const DecodeError&) {
      ++malformed_chunks;
    }
  }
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
    const auto [entry, is_new] = positions_.try_emplace({process.job, process.node}, processes.size());
    contents.process = entry->second;
    if (is_new) processes.push_back(std::move(process));
    read_counts(chunk, view, processes[contents.process]);
    return contents;
  });
}

std::optional<ProfilingResponse> RecordingReader::State::next_response() {
  try {
    if (!contents_->responses.empty()) return take_response(contents_->responses);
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
      if (visitor.link && link.kind <= EventLink::CALLBACK) visitor.link(link);
    }
    for (const RegionEvent& event : std::exchange(contents_->regions, {})) {
      ++process.region_events_read;
      if (visitor.region && event.kind <= RegionEvent::RECEIVE) visitor.region(event);
    }
  }
}

std::vector<std::string> RecordingReader::State::gaps() const {
  std::vector<std::string> gaps;
  if (scanner.damaged_bytes() != 0) {
    gaps.push_back(fmt::format("{} of the file's {} bytes are damaged{}, and were passed over",
                               scanner.damaged_bytes(), scanner.size(),
                               scanner.later_version() != 0 ? " or from a newer Debrief" : ""));
  }
  if (malformed_chunks != 0)
    gaps.push_back(fmt::format("{} of the file's chunks are malformed", malformed_chunks));
  if (scanner.is_cut_off()) gaps.emplace_back("the file is cut off in the middle of a chunk");
  std::map<std::uint64_t, std::pair<std::uint32_t, std::uint32_t>>
      jobs;  // The nodes found, and those in all.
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

RecordingReader::RecordingReader(const std::string& path) : state_(std::make_unique<State>(path)) {}
RecordingReader::RecordingReader(RecordingReader&& other) noexcept = default;
RecordingReader& RecordingReader::operator=(RecordingReader&& other) noexcept = default;
RecordingReader::~RecordingReader() = default;

void RecordingReader::read(const Visitor& visitor) { state_->read(visitor); }

double RecordingReader::fraction_read() const {
  return static_cast<double>(state_->scanner.position()) / static_cast<double>(state_->scanner.size());
}

const std::vector<RecordedProcess>& RecordingReader::processes() const { return state_->processes; }

std::vector<std::string> RecordingReader::gaps() const { return state_->gaps(); }

bool RecordingReader::is_damaged() const {
  return state_->scanner.damaged_bytes() != 0 || state_->malformed_chunks != 0 ||
         std::ranges::any_of(state_->processes, has_repeats);
}

}  // namespace debrief
