#include <debrief/profiling/host/run_leader.h>
#include <debrief/profiling/recording.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "internal_names.h"
#include "recording/claim.h"
#include "recording/file_names.h"
#include "recording/format.h"
#include "recording/owner.h"
#include "recording/run.h"
#include "recording/trimmer.h"

namespace debrief::hosting {
namespace {

/// A run that was added to another's recording, or whose job another run led, is not the first in its file.
/// A program that was built without runs is known by its time.
bool has_process_of(std::uint64_t run, const std::string& path) try {
  RecordingReader reader(path);
  reader.read(RecordingReader::Visitor());
  const auto start = std::chrono::system_clock::now() - (std::chrono::steady_clock::now() - Clock::origin());
  return std::ranges::any_of(reader.processes(), [&](const RecordedProcess& process) {
    return process.run == run || (process.run == 0 && process.zero_time >= start);
  });
} catch (const Error&) {
  return false;
}

}  // namespace

RunLeader::RunLeader(const std::string& path) {
  check_recording_file(path);
  static_cast<void>(Clock::now());  // So that its origin comes before the program's.
  RecordingRun run = find_run({path});
  if (!run.leader.exists()) run.leader = ProcessName::of(getpid());
  id_ = run.id;
  path_ = run.path;
  setenv("DEBRIEF_RECORD", path_.c_str(), 1);
  enter_run(run, {path_});
  // For reading too, which never waits, and keeps what is written before the reader comes.
  if (std::filesystem::is_fifo(path_) && !names_descriptor(follow_links(path_)))
    fifo_ = open(path_.c_str(), O_RDWR | O_CLOEXEC);
}

RunLeader::~RunLeader() {
  if (fifo_ >= 0) close(fifo_);
}

bool RunLeader::is_streamed() const { return is_stream(path_); }

void RunLeader::send_heartbeat() const {
  if (const std::optional<std::string> own = find_file_of(id_, path_))
    utimensat(AT_FDCWD, own->c_str(), nullptr, 0);
}

void RunLeader::trim(const Retention& keep) {
  const std::optional<std::string> own = find_file_of(id_, path_);
  if (!own) return;
  // Only one host may append to a file, and only one process may trim it.
  const Owner owner = Owner::of(*own).value_or(Owner());
  if (owner.host != own_host_name() || (owner.leader.exists() && owner.leader != ProcessName::of(getpid())))
    throw UsageError(fmt::format("cannot trim {:?}: another host or launcher owns it", *own));
  if (names_descriptor(*own))
    throw UsageError(fmt::format("cannot trim {:?}: it is no file's own name", *own));
  if (!trimmer_) trimmer_ = std::make_shared<Trimmer>();
  trimmer_->trim(*own, keep);
}

std::optional<std::string> RunLeader::file() const {
  const std::optional<std::string> own = find_file_of(id_, path_);
  return own || !has_process_of(id_, path_) ? own : path_;
}

bool RunLeader::await_reader() const {
  auto deadline = std::chrono::steady_clock::now() + stall_time;
  for (int left = 0, before = 0; fifo_ >= 0 && ioctl(fifo_, FIONREAD, &left) == 0 && left != 0;
       before = left) {
    const auto now = std::chrono::steady_clock::now();
    if (left < before) deadline = now + stall_time;
    if (now > deadline) return false;
    poll(nullptr, 0, 10);
  }
  return true;
}

}  // namespace debrief::hosting
