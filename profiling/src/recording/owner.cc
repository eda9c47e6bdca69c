#include "recording/owner.h"

#include <debrief/profiling/recording.h>
#include <fcntl.h>

#include <algorithm>

#include "recording/chunk_codec.h"
#include "recording/chunk_scanner.h"
#include "recording/file_names.h"

namespace debrief::detail {
namespace {

/// How long a run on another machine counts as live after it last touched its file. The first is for a run
/// with an open recorder, and the second for one that has only its leader left.
constexpr std::chrono::seconds writer_silence{60};
constexpr std::chrono::seconds leader_silence{10};

/// False for a large file, as reading that would hold up the program.
bool is_known_to_be_closed(const std::string& path) try {
  RecordingReader reader(path);
  if (reader.size() > std::uint64_t{16} << 20U) return false;
  reader.read(RecordingReader::Visitor());
  return std::ranges::all_of(reader.processes(), &RecordedProcess::has_ended);
} catch (const Error&) {
  return false;
}

}  // namespace

std::optional<Owner> Owner::of(const std::string& path) try {
  ChunkScanner scanner(path);
  const std::optional<ByteSpan> bytes = scanner.next();
  if (!bytes) return std::nullopt;
  const CheckedMessage message = check_message(*bytes, wire::CHUNK_MARKER, "chunk");
  MessageView view(message.bytes, "chunk");
  return view.guarded([&] { return read_owner(view.root<wire::Chunk>().getProcess()); });
} catch (const Error&) {
  return std::nullopt;
}

bool is_live(const Descriptor& file, const std::string& path, const Owner& owner, std::chrono::seconds now) {
  if (owner.leader.is_running()) return true;
  std::optional<time_t> touched_unseen;  // The latest change by writers whose locks may not reach this host.
  const auto is_in_use = [&](const Descriptor& each, bool is_own_hosts) {
    const Descriptor::Use use = each.other_use();
    if (!is_own_hosts || use == Descriptor::Use::UNKNOWN)
      touched_unseen = std::max(touched_unseen.value_or(0), each.status().st_mtime);
    return use == Descriptor::Use::BY_OTHERS;
  };
  const std::string host = own_host_name();
  if (is_in_use(file, owner.host == host)) return true;
  for (const std::string& part : part_files(path, owner.key())) {
    if (is_in_use(Descriptor(part, O_RDONLY | O_NONBLOCK), part == part_name(path, owner.key(), host)))
      return true;
  }
  const auto is_within = [now](time_t time, std::chrono::seconds silence) {
    return now - std::chrono::seconds(time) <= silence;
  };
  if (owner.leader.exists() && !owner.leader.is_visible() &&
      is_within(file.status().st_mtime, leader_silence))
    return true;
  return touched_unseen && is_within(*touched_unseen, writer_silence) && !is_known_to_be_closed(path);
}

std::optional<std::string> find_file_of(std::uint64_t run, const std::string& path) {
  const auto is_runs = [run](const std::string& file) {
    return Owner::of(file).value_or(Owner()).key() == run;
  };
  std::string named = follow_links(path);
  if (is_runs(named)) return named;
  const std::vector<std::string> others = numbered_files(named);
  const auto found = std::ranges::find_if(others, is_runs);
  return found != others.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace debrief::detail
