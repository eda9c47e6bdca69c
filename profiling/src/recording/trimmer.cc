#include "recording/trimmer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "recording/chunk_codec.h"
#include "recording/chunk_file.h"
#include "recording/digest.h"
#include "recording/file_names.h"

namespace debrief::detail {
namespace {

void check_trimming(std::error_code error, const std::string& path) {
  if (error) throw UsageError(fmt::format("cannot trim {:?}: {}", path, error.message()));
}

/// Sums up the chunks that are discarded, so that a reader misses none of them.
class DiscardedChunks {
 public:
  /// Takes the chunks from the start of the file on, while they begin before `position` and are older than
  /// `time`. Returns where it stopped.
  std::uint64_t take(ChunkScanner& file, std::uint64_t position, std::optional<CalendarTime> time);
  /// False if it has taken only what an earlier trimming wrote.
  bool has_news() const { return has_news_; }
  /// What the trimmed file begins with: a chunk for each process that still matters, the owner's first.
  std::string as_chunks() const;

 private:
  void add(wire::Chunk::Reader chunk, MessageView& view);
  std::set<std::uint64_t> jobs_that_matter() const;

  std::vector<RecordedProcess> processes_;  // What counts as read is what is discarded.
  std::map<std::pair<std::uint64_t, NodeId>, std::size_t> rows_;
  ProcessName leader_;
  CalendarTime until_;
  bool has_news_ = false;
};

std::uint64_t DiscardedChunks::take(ChunkScanner& file, std::uint64_t position,
                                    std::optional<CalendarTime> time) {
  until_ = time.value_or(CalendarTime());
  std::uint64_t end = 0;
  file.seek(0);
  while (const std::optional<ByteSpan> bytes = file.next()) {
    bool is_kept = false;
    visit_chunk(*bytes, [&](wire::Chunk::Reader chunk, MessageView& view) {
      const std::optional<CalendarTime> own = time_of_chunk(chunk, view);
      is_kept = !chunk.hasDiscarded() && (file.chunk_start() >= position || (time && own && *own >= *time));
      if (is_kept) return;
      add(chunk, view);
      if (own) until_ = std::max(until_, *own);
    });
    if (is_kept) break;
    end = file.position();
  }
  return end;
}

void DiscardedChunks::add(wire::Chunk::Reader chunk, MessageView& view) {
  const wire::Process::Reader in = chunk.getProcess();
  if (processes_.empty()) leader_ = read_owner(in).leader;
  if (!rows_.contains({in.getJob(), in.getNode()})) {
    processes_.push_back(read_process(in, view));
    rows_[{in.getJob(), in.getNode()}] = processes_.size() - 1;
  }
  RecordedProcess& process = processes_[rows_[{in.getJob(), in.getNode()}]];
  read_new_lanes(in, view, process.lanes);
  read_counts(chunk, view, process);
  for (ByteSpan rest = from_wire(chunk.getResponses()); !rest.empty(); take_response(rest)) ++process.read;
  process.links_read += chunk.getLinks().size();
  process.callbacks_read += chunk.getCallbacks().size();
  process.region_events_read += chunk.getRegionEvents().size();
  if (chunk.hasDiscarded()) until_ = std::max(until_, calendar_time(chunk.getDiscarded().getUntil()));
  has_news_ |= !chunk.hasDiscarded();
}

// A job that has ended and is discarded whole is forgotten, or a run of many programs would grow for ever.
std::set<std::uint64_t> DiscardedChunks::jobs_that_matter() const {
  std::map<std::uint64_t, std::uint32_t> nodes_gone;
  for (const RecordedProcess& each : processes_) {
    if (each.has_ended && each.read == each.received && each.links_read == each.links &&
        each.callbacks_read == each.callbacks && each.region_events_read == each.region_events)
      ++nodes_gone[each.job];
  }
  std::set<std::uint64_t> jobs{processes_.front().job};
  for (const RecordedProcess& each : processes_) {
    if (nodes_gone[each.job] < each.nodes) jobs.insert(each.job);
  }
  return jobs;
}

std::string DiscardedChunks::as_chunks() const {
  const std::set<std::uint64_t> jobs = jobs_that_matter();
  std::string chunks;
  for (const RecordedProcess& process : processes_) {
    if (!jobs.contains(process.job)) continue;
    Batch batch;
    batch.running = process.running;
    const auto fill = [&](wire::Chunk::Builder out) {
      write_chunk(out, process, leader_, batch);
      out.setWritten(0);
      wire::Discarded::Builder discarded = out.initDiscarded();
      discarded.setUntil(until_.time_since_epoch().count());
      discarded.setResponses(process.read);
      discarded.setLinks(process.links_read);
      discarded.setCallbacks(process.callbacks_read);
      discarded.setRegionEvents(process.region_events_read);
    };
    build_message<wire::Chunk>(8192, fill, [&](ByteSpan message) { chunks += pack_chunk(message); });
  }
  return chunks;
}

/// A file that is to replace `path`. Where the file system allows, it has no name until then, so that a kill
/// leaves nothing behind.
class Replacement {
 public:
  Replacement(const std::string& path, const struct stat& like)
      : path_(path),
        name_(hidden_name(path, random_id(), "trimmed")),
        file_(std::filesystem::path(path).parent_path(), O_WRONLY | O_APPEND | O_TMPFILE),
        has_name_(!file_.is_open()) {
    if (has_name_) file_ = Descriptor(name_, O_WRONLY | O_APPEND | O_CREAT | O_EXCL);
    check_trimming(file_.open_error(), path);
    // A writer may be another user's. Where that cannot be kept, its chunks are carried over.
    std::ignore = fchown(file_.number(), like.st_uid, like.st_gid);
    fchmod(file_.number(), like.st_mode & ACCESSPERMS);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { unlink(name_.c_str()); }

  const Descriptor& file() const { return file_; }
  void put_in_place() const {
    const std::string self = fmt::format("/proc/self/fd/{}", file_.number());
    if ((!has_name_ && linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
        rename(name_.c_str(), path_.c_str()) != 0)
      check_trimming(last_error(), path_);
  }

 private:
  const std::string path_;
  const std::string name_;
  Descriptor file_;
  const bool has_name_;
};

}  // namespace

Trimmer::OldFile::OldFile(const std::string& path) : file(path, O_RDWR), scanner(path) {
  check_trimming(file.open_error(), path);
}

void Trimmer::OldFile::copy_rest(const Descriptor& target, const std::string& path) {
  scanner.measure();
  scanner.seek(copied);
  std::string chunk;
  while (scanner.next()) {
    chunk.resize(scanner.position() - scanner.chunk_start());
    if (pread(file.number(), chunk.data(), chunk.size(), static_cast<off_t>(scanner.chunk_start())) !=
        std::ssize(chunk))
      check_trimming(std::make_error_code(std::errc::io_error), path);
    check_trimming(target.append(chunk), path);
    copied = scanner.position();
  }
}

void Trimmer::carry_over(const std::string& path) {
  if (old_files_.empty()) return;
  const Descriptor target(path, O_WRONLY | O_APPEND);
  check_trimming(target.open_error(), path);
  for (auto old = old_files_.begin(); old != old_files_.end();) {
    // A writer marks a file and then checks that it still has the name. So one that is unmarked now is final.
    const bool is_final = old->file.other_use() == Descriptor::Use::NONE;
    old->copy_rest(target, path);
    // Writers of release 1.0.0 never move, so this gives back the room that they go on taking.
    if (old->copied > old->seen_by_readers && old->file.status().st_nlink == 0) {
      fallocate(old->file.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                static_cast<off_t>(old->seen_by_readers),
                static_cast<off_t>(old->copied - old->seen_by_readers));
    }
    old = is_final ? old_files_.erase(old) : std::next(old);
  }
}

// Each trimming leaves room to grow by half or more, so that a byte is copied at most twice on average.
void Trimmer::trim(const std::string& path, const hosting::Retention& keep) {
  carry_over(path);
  std::list<OldFile> present;
  OldFile& old = present.emplace_back(path);
  std::uint64_t position = old.scanner.size();
  std::optional<CalendarTime> time;
  if (const auto* bytes = std::get_if<std::uint64_t>(&keep)) {
    if (position <= *bytes) return;
    position -= *bytes / 2;
  } else {
    const Duration length = std::get<Duration>(keep);
    const std::optional<CalendarTime> start = start_of_file(old.scanner);
    const std::optional<LastChunk> last = last_chunk_of(old.scanner);
    if (!start || !last || last->time - *start - length <= length / 2) return;
    time = last->time - length;
  }
  if (old.file.other_use() == Descriptor::Use::UNKNOWN)
    throw UsageError(fmt::format("cannot trim {:?}: its file system has no locks", path));

  DiscardedChunks discarded;
  old.copied = discarded.take(old.scanner, position, time);
  if (!discarded.has_news()) return;
  // Filling the disk in vain would cost the writers their chunks.
  if (std::error_code error; std::filesystem::space(path, error).available < old.scanner.size() - old.copied)
    check_trimming(std::make_error_code(std::errc::no_space_on_device), path);
  const Replacement replacement(path, old.file.status());
  check_trimming(replacement.file().append(discarded.as_chunks()), path);
  old.copy_rest(replacement.file(), path);
  old.copy_rest(replacement.file(), path);  // What came during the long copy.
  if (!old.file.is_at(path)) return;
  replacement.put_in_place();
  old.seen_by_readers = static_cast<std::uint64_t>(old.file.status().st_size);
  old_files_.splice(old_files_.end(), present);
  carry_over(path);
}

}  // namespace debrief::detail
