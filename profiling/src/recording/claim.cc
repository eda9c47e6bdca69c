// A new file is written under a hidden name, and takes its real one by a step that fails if that is taken. So
// whoever finds a file can tell whose it is.
//
// Replacing needs more, since `rename` does not check what it replaces. The new file first becomes the old
// one's *heir*, under a name made from the old one's inode, which only one can get. Those who come meanwhile
// treat the heir as the recording: they join it, give way to it or, if its writer has died, become its heir.
// An empty file is won in the same way, and then filled where it is.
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

/// A file as it was at one look.
struct Found {
  explicit Found(std::string name)
      : path(std::move(name)),
        file(path, for_appending),
        is_empty(file.status().st_size == 0),
        owner(is_empty ? std::nullopt : Owner::of(path)) {}

  /// If so, `owner` is truly this file's.
  bool is_unchanged() const { return file.is_at(path) && is_empty == (file.status().st_size == 0); }
  std::string heir_name() const {
    return hidden_name(path, file.status().st_ino, is_empty ? "filler" : "heir");
  }

  std::string path;
  Descriptor file;
  bool is_empty;
  std::optional<Owner> owner;
};

/// Each of its steps gives nothing if another process has changed the files meanwhile.
class Claiming {
 public:
  Claiming(std::string path, const Claimant& claimant) : path_(std::move(path)), claimant_(claimant) {}
  Claiming(const Claiming&) = delete;
  Claiming& operator=(const Claiming&) = delete;
  ~Claiming() { discard_draft(); }

  std::optional<ClaimedFile> attempt();
  ClaimedFile in_place() const;

 private:
  bool is_own(const std::optional<Owner>& owner) const {
    return owner &&
           (owner->key() == claimant_.self.run || (claimant_.has_peers && owner->job == claimant_.self.job));
  }
  bool is_being_written(const Found& found) const;
  bool write_draft();
  std::error_code move_draft(const std::string& to);
  void discard_draft();
  ClaimedFile keep_draft(const std::string& path);

  ClaimedFile add_to(Descriptor file, const std::string& path, const Owner& owner) const;
  std::optional<ClaimedFile> join(const Found& found) const;
  std::optional<ClaimedFile> succeed(const Found& old);
  std::optional<ClaimedFile> replace(const Found& old, const std::vector<std::string>& dead_heirs);
  ClaimedFile step_aside();

  const std::string path_;
  const Claimant& claimant_;
  Descriptor draft_;
  std::string draft_path_;
  std::chrono::seconds now_ =
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now().time_since_epoch());
};

bool Claiming::is_being_written(const Found& found) const {
  return found.owner ? is_live(found.file, found.path, *found.owner, now_)
                     : !found.is_empty && found.file.other_use() == Descriptor::Use::BY_OTHERS;
}

bool Claiming::write_draft() {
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

std::error_code Claiming::move_draft(const std::string& to) {
  const std::error_code error = move_to_free_name(draft_path_, to);
  if (!error) draft_path_ = to;
  return error;
}

void Claiming::discard_draft() {
  draft_ = {};
  if (!draft_path_.empty()) unlink(std::exchange(draft_path_, {}).c_str());
}

ClaimedFile Claiming::keep_draft(const std::string& path) {
  draft_path_.clear();
  return {std::move(draft_), path, claimant_.self, true};
}

/// Appending is atomic only within one host, so each of the others has a part to itself.
ClaimedFile Claiming::add_to(Descriptor file, const std::string& path, const Owner& owner) const {
  if (owner.host != claimant_.self.host && !names_descriptor(path))
    file = Descriptor(part_name(path, owner.key(), claimant_.self.host), for_appending | O_CREAT);
  if (!file.is_open()) refuse_file(path, file.open_error().message());
  file.mark_in_use();
  const bool has_first_chunk = !file.append(claimant_.first_chunk);
  return {std::move(file), path, owner, has_first_chunk};
}

// A joiner shows itself and then looks for an heir, and an heir the other way round, so one sees the other.
std::optional<ClaimedFile> Claiming::join(const Found& found) const {
  const auto is_free = [&] { return !is_being_written(Found(found.heir_name())) && found.is_unchanged(); };
  Descriptor file(found.path, for_appending);
  if (!is_free()) return std::nullopt;
  ClaimedFile claim = add_to(std::move(file), found.path, found.owner.value_or(claimant_.self));
  return is_free() ? std::optional(std::move(claim)) : std::nullopt;
}

std::optional<ClaimedFile> Claiming::attempt() {
  const Found named(path_);
  if (is_own(named.owner)) {
    if (std::optional<ClaimedFile> claim = join(named)) return claim;
  } else if (const std::optional<std::string> other = find_file_of(claimant_.self.run, path_)) {
    return join(Found(*other));
  } else if (claimant_.appends && !named.is_empty) {
    if (std::optional<ClaimedFile> claim = join(named)) return claim;
  }
  if (!write_draft()) return in_place();
  if (named.file.is_open()) return succeed(named);
  if (named.file.open_error() != std::errc::no_such_file_or_directory)
    refuse_file(path_, named.file.open_error().message());
  const std::error_code error = move_draft(path_);
  if (error == std::errc::file_exists) return std::nullopt;
  return error ? in_place() : keep_draft(path_);
}

std::optional<ClaimedFile> Claiming::succeed(const Found& old) {
  const bool is_taken = is_being_written(old);
  if (!old.is_unchanged()) return std::nullopt;
  if (is_taken) return step_aside();
  std::vector<std::string> dead_heirs;
  for (std::string name = old.heir_name();;) {
    const std::error_code error = move_draft(name);
    if (!error) return replace(old, dead_heirs);
    if (error != std::errc::file_exists) return in_place();
    Found heir(name);
    if (!heir.file.is_open() && heir.file.open_error() != std::errc::no_such_file_or_directory)
      return step_aside();  // It is another user's.
    const bool is_living = is_being_written(heir);
    if (!heir.is_unchanged() || !old.is_unchanged()) return std::nullopt;
    if (is_living && heir.owner && (is_own(heir.owner) || claimant_.appends))
      return add_to(old.is_empty ? Descriptor(path_, for_appending) : std::move(heir.file), path_,
                    *heir.owner);
    if (is_living) return step_aside();
    dead_heirs.push_back(std::exchange(name, heir.heir_name()));
  }
}

std::optional<ClaimedFile> Claiming::replace(const Found& old, const std::vector<std::string>& dead_heirs) {
  if (!old.is_unchanged()) {
    discard_draft();  // While `old` keeps its inode from being used again.
    return std::nullopt;
  }
  if (is_being_written(old)) return step_aside();
  std::optional<ClaimedFile> claim;
  if (old.is_empty) {  // Whoever made it may be holding it open, so it stays.
    claim = add_to(Descriptor(path_, for_appending), path_, claimant_.self);
  } else {
    fchmod(draft_.number(), old.file.status().st_mode & ACCESSPERMS);
    // It cannot be renamed over if it is a mount point, say.
    claim = rename(draft_path_.c_str(), path_.c_str()) == 0 ? keep_draft(path_) : in_place();
    if (!is_own(old.owner)) remove_parts(path_, old.owner);
  }
  for (const std::string& heir : dead_heirs) unlink(heir.c_str());
  return claim;
}

// The user has named none of these, so not even a finished one is replaced.
ClaimedFile Claiming::step_aside() {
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
ClaimedFile Claiming::in_place() const {
  Descriptor file(path_, for_appending | O_CREAT);
  const Found found(path_);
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
  Claiming claiming(file, claimant);
  if (names_descriptor(file)) return claiming.in_place();
  // An attempt fails only because another process has got further.
  constexpr int most_attempts = 1000;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    if (std::optional<ClaimedFile> claim = claiming.attempt()) return std::move(*claim);
  }
  refuse_file(path, "other processes keep replacing it");
}

}  // namespace debrief::detail
