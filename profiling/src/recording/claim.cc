// A new file is written under a hidden name, and takes its real one by a step that fails if that is taken. So
// whoever finds a file can tell whose it is.
//
// Replacing a file needs more, since `rename` does not check what it replaces. The new file first becomes the
// old one's *successor*: it takes a hidden name made from the old one's inode, which only one process can
// get. A process that comes meanwhile treats the successor as the recording. It joins it, records under
// another name or, if the successor's writer has died, succeeds it in turn. An empty file is claimed in the
// same way, but is then filled where it is.
#include "recording/claim.h"

#include <debrief/profiling/recorder.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "internal_names.h"
#include "recording/digest.h"
#include "recording/file_names.h"
#include "recording/format.h"

namespace debrief::detail {
namespace {

constexpr int for_appending = O_RDWR | O_APPEND;  // A shared lock needs the reading.

[[noreturn]] void refuse_file(const std::string& path, std::string_view cause) {
  throw UsageError(fmt::format("cannot record to {:?}: {}", path, cause));
}

bool holds_something_else(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return false;
  std::string start(chunk_signature.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  start.resize(static_cast<std::size_t>(file.read(start.data(), std::ssize(start)).gcount()));
  return !chunk_signature.starts_with(start);
}

/// Fails with `file_exists` if `to` does.
std::error_code move_to_free_name(const std::string& from, const std::string& to) {
  if (link(from.c_str(), to.c_str()) == 0) {
    unlink(from.c_str());
    return {};
  }
  if (errno == EEXIST) return last_error();
  // Some file systems have no links.
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0 ? std::error_code()
                                                                                        : last_error();
}

void remove_parts(const std::string& path, const std::optional<Owner>& owner) {
  if (!owner) return;
  for (const std::string& part : part_files(path, owner->key())) unlink(part.c_str());
}

/// A file and its owner, as they were when this was made.
struct FileSnapshot {
  explicit FileSnapshot(std::string name)
      : path(std::move(name)),
        file(path, for_appending),
        is_empty(file.status().st_size == 0),
        owner(is_empty ? std::nullopt : Owner::of(path)) {}

  /// Whether the path still leads to the same file, so that `owner` can be trusted.
  bool is_unchanged() const { return file.is_at(path) && is_empty == (file.status().st_size == 0); }
  std::string successor_name() const {
    return hidden_name(path, file.status().st_ino, is_empty ? "filler" : "heir");
  }

  std::string path;
  Descriptor file;
  bool is_empty;
  std::optional<Owner> owner;
};

/// Gets one process its file. A step returns nothing if another process has changed the files meanwhile, and
/// the caller then tries again.
class FileClaimer {
 public:
  FileClaimer(std::string path, const Claimant& claimant) : path_(std::move(path)), claimant_(claimant) {}
  FileClaimer(const FileClaimer&) = delete;
  FileClaimer& operator=(const FileClaimer&) = delete;
  ~FileClaimer() { discard_draft(); }

  std::optional<ClaimedFile> attempt();
  ClaimedFile in_place() const;

 private:
  bool is_own(const std::optional<Owner>& owner) const {
    return owner &&
           (owner->key() == claimant_.self.run || (claimant_.has_peers && owner->job == claimant_.self.job));
  }
  bool is_being_written(const FileSnapshot& found) const;
  bool write_draft();
  std::error_code move_draft(const std::string& to);
  void discard_draft();
  ClaimedFile keep_draft(const std::string& path);

  ClaimedFile add_to(Descriptor file, const std::string& path, const Owner& owner) const;
  std::optional<ClaimedFile> join(const FileSnapshot& found) const;
  std::optional<ClaimedFile> take_over(const FileSnapshot& old);
  std::optional<ClaimedFile> replace(const FileSnapshot& old,
                                     const std::vector<std::string>& dead_successors);
  ClaimedFile claim_numbered_name();

  const std::string path_;
  const Claimant& claimant_;
  Descriptor draft_;
  std::string draft_path_;
  std::chrono::seconds now_ =
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now().time_since_epoch());
};

bool FileClaimer::is_being_written(const FileSnapshot& found) const {
  return found.owner ? is_live(found.file, found.path, *found.owner, now_)
                     : !found.is_empty && found.file.other_use() == Descriptor::Use::BY_OTHERS;
}

bool FileClaimer::write_draft() {
  discard_draft();
  const std::string name = hidden_name(path_, random_id(), "draft");
  draft_ = Descriptor(name, for_appending | O_CREAT | O_EXCL);
  if (!draft_.is_open()) return false;
  draft_path_ = name;
  draft_.mark_in_use();
  // Other hosts see what was written only once it is flushed, which closing any descriptor does.
  if (draft_.append(claimant_.first_chunk) || Descriptor(name, O_WRONLY).close()) return false;
  now_ = std::chrono::seconds(draft_.status().st_mtime);
  return true;
}

std::error_code FileClaimer::move_draft(const std::string& to) {
  const std::error_code error = move_to_free_name(draft_path_, to);
  if (!error) draft_path_ = to;
  return error;
}

void FileClaimer::discard_draft() {
  draft_ = {};
  if (!draft_path_.empty()) unlink(std::exchange(draft_path_, {}).c_str());
}

ClaimedFile FileClaimer::keep_draft(const std::string& path) {
  draft_path_.clear();
  return {std::move(draft_), path, claimant_.self, true};
}

/// Appending is atomic only within one host, so each of the others has a part to itself.
ClaimedFile FileClaimer::add_to(Descriptor file, const std::string& path, const Owner& owner) const {
  if (owner.host != claimant_.self.host && !names_descriptor(path))
    file = Descriptor(part_name(path, owner.key(), claimant_.self.host), for_appending | O_CREAT);
  if (!file.is_open()) refuse_file(path, file.open_error().message());
  file.mark_in_use();
  const bool has_first_chunk = !file.append(claimant_.first_chunk);
  return {std::move(file), path, owner, has_first_chunk};
}

// A joiner marks the file as in use and then looks for a successor. A successor takes its name and then looks
// for such a mark. So at least one of them sees the other.
std::optional<ClaimedFile> FileClaimer::join(const FileSnapshot& found) const {
  const auto is_free = [&] {
    return !is_being_written(FileSnapshot(found.successor_name())) && found.is_unchanged();
  };
  Descriptor file(found.path, for_appending);
  if (!is_free()) return std::nullopt;
  ClaimedFile claim = add_to(std::move(file), found.path, found.owner.value_or(claimant_.self));
  return is_free() ? std::optional(std::move(claim)) : std::nullopt;
}

std::optional<ClaimedFile> FileClaimer::attempt() {
  const FileSnapshot named(path_);
  if (is_own(named.owner)) {
    if (std::optional<ClaimedFile> claim = join(named)) return claim;
  } else if (const std::optional<std::string> other = find_file_of(claimant_.self.run, path_)) {
    return join(FileSnapshot(*other));
  } else if (claimant_.appends && !named.is_empty) {
    if (std::optional<ClaimedFile> claim = join(named)) return claim;
  }
  if (!write_draft()) return in_place();
  if (named.file.is_open()) return take_over(named);
  if (named.file.open_error() != std::errc::no_such_file_or_directory)
    refuse_file(path_, named.file.open_error().message());
  const std::error_code error = move_draft(path_);
  if (error == std::errc::file_exists) return std::nullopt;
  return error ? in_place() : keep_draft(path_);
}

std::optional<ClaimedFile> FileClaimer::take_over(const FileSnapshot& old) {
  const bool is_taken = is_being_written(old);
  if (!old.is_unchanged()) return std::nullopt;
  if (is_taken) return claim_numbered_name();
  std::vector<std::string> dead_successors;
  for (std::string name = old.successor_name();;) {
    const std::error_code error = move_draft(name);
    if (!error) return replace(old, dead_successors);
    if (error != std::errc::file_exists) return in_place();
    FileSnapshot successor(name);
    if (!successor.file.is_open() && successor.file.open_error() != std::errc::no_such_file_or_directory)
      return claim_numbered_name();  // It is another user's.
    const bool is_living = is_being_written(successor);
    if (!successor.is_unchanged() || !old.is_unchanged()) return std::nullopt;
    if (is_living && successor.owner && (is_own(successor.owner) || claimant_.appends))
      return add_to(old.is_empty ? Descriptor(path_, for_appending) : std::move(successor.file), path_,
                    *successor.owner);
    if (is_living) return claim_numbered_name();
    dead_successors.push_back(std::exchange(name, successor.successor_name()));
  }
}

std::optional<ClaimedFile> FileClaimer::replace(const FileSnapshot& old,
                                                const std::vector<std::string>& dead_successors) {
  if (!old.is_unchanged()) {
    discard_draft();  // While `old` keeps its inode from being used again.
    return std::nullopt;
  }
  if (is_being_written(old)) return claim_numbered_name();
  std::optional<ClaimedFile> claim;
  if (old.is_empty) {  // Whoever made it may be holding it open, so it stays.
    claim = add_to(Descriptor(path_, for_appending), path_, claimant_.self);
  } else {
    fchmod(draft_.number(), old.file.status().st_mode & ACCESSPERMS);
    // It cannot be renamed over if it is a mount point, say.
    claim = rename(draft_path_.c_str(), path_.c_str()) == 0 ? keep_draft(path_) : in_place();
    if (!is_own(old.owner)) remove_parts(path_, old.owner);
  }
  for (const std::string& successor : dead_successors) unlink(successor.c_str());
  return claim;
}

// The user did not name any of the numbered files, so not even a finished one is replaced.
ClaimedFile FileClaimer::claim_numbered_name() {
  for (unsigned number = 2;; ++number) {
    const std::string name = numbered_name(path_, number);
    const std::error_code error = move_draft(name);
    if (!error) {
      warn(fmt::format("another run is recording to {:?}, so this one records to {:?}", path_, name));
      return keep_draft(name);
    }
    if (error != std::errc::file_exists) refuse_file(name, error.message());
    if (const std::optional<Owner> owner = Owner::of(name); is_own(owner))
      return add_to(Descriptor(name, for_appending), name, *owner);
  }
}

/// For where no file can be made beside it. A live run is then joined, as there is no other place.
ClaimedFile FileClaimer::in_place() const {
  Descriptor file(path_, for_appending | O_CREAT);
  const FileSnapshot found(path_);
  if (claimant_.appends || is_own(found.owner) || is_being_written(found))
    return add_to(std::move(file), path_, found.owner.value_or(claimant_.self));
  remove_parts(path_, found.owner);
  return add_to(Descriptor(path_, for_appending | O_CREAT | O_TRUNC), path_, claimant_.self);
}

}  // namespace

void check_recording_file(const std::string& path) {
  if (holds_something_else(path)) refuse_file(path, "it holds something other than a recording");
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    refuse_file(path, std::make_error_code(std::errc::is_a_directory).message());
  const std::string directory = std::filesystem::path(follow_links(path)).parent_path();
  if (eaccess(path.c_str(), W_OK) != 0 && (errno != ENOENT || eaccess(directory.c_str(), W_OK | X_OK) != 0))
    refuse_file(path, last_error().message());
}

ClaimedFile claim_recording(const std::string& path, const Claimant& claimant) {
  check_recording_file(path);
  if (is_stream(path)) {
    Descriptor stream(path, O_WRONLY | O_NONBLOCK);
    const bool awaits_reader =
        stream.open_error() == std::errc::no_such_device_or_address && std::filesystem::is_fifo(path);
    if (!stream.is_open() && !awaits_reader) refuse_file(path, stream.open_error().message());
    return {std::move(stream), path, claimant.self};
  }
  const std::string file = follow_links(path);
  FileClaimer claimer(file, claimant);
  if (names_descriptor(file)) return claimer.in_place();
  // An attempt fails only because another process has got further.
  constexpr int most_attempts = 1000;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    if (std::optional<ClaimedFile> claim = claimer.attempt()) return std::move(*claim);
  }
  refuse_file(path, "other processes keep replacing it");
}

}  // namespace debrief::detail
