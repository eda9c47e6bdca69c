// The task graph. For each file:   open -> file -+-> read -> compress -> verify
//                                                +-> read -> compress -> verify ...
#include "pipeline.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <deque>
#include <system_error>

namespace {

using namespace debrief;
namespace fs = std::filesystem;
using Bytes = std::vector<char>;

constexpr std::uintmax_t block_size = std::uintmax_t{128} << 10U;
// These two limits bound the memory and the file descriptors in use, however large the input is.
constexpr std::size_t files_in_flight = 32;
constexpr std::size_t blocks_in_flight = 8;

class File {
 public:
  explicit File(fs::path path)
      : path_(std::move(path)), size_(fs::file_size(path_)), descriptor_(open(path_.c_str(), O_RDONLY)) {
    if (descriptor_ < 0) fail("cannot open");
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  std::uintmax_t size() const { return size_; }

  Bytes read_block(std::uintmax_t offset) const {
    Bytes block(std::min(block_size, size_ - offset));
    const ssize_t count = pread(descriptor_, block.data(), block.size(), static_cast<off_t>(offset));
    if (count < 0) fail("cannot read");
    block.resize(static_cast<std::size_t>(count));
    return block;
  }

 private:
  [[noreturn]] void fail(const char* what) const {
    const std::error_code cause(errno, std::generic_category());
    throw fs::filesystem_error(what, path_, cause);
  }

  const fs::path path_;
  const std::uintmax_t size_;
  const int descriptor_;
};

Bytes compress(const Bytes& block) {
  Bytes packed(ZSTD_compressBound(block.size()));
  const std::size_t size = ZSTD_compress(packed.data(), packed.size(), block.data(), block.size(), 3);
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

void verify(const Bytes& block, const Bytes& packed) {
  Bytes unpacked(block.size());
  const std::size_t size = ZSTD_decompress(unpacked.data(), unpacked.size(), packed.data(), packed.size());
  if (size != block.size() || unpacked != block) {
    this_task::report_fault(round_trip_failed, "a block came back changed");
  }
  this_task::add_number("bytes verified", static_cast<double>(block.size()));
  this_task::add_number("bytes compressed", static_cast<double>(packed.size()));
}

/// Limits how many operations are in flight: when `width` events have been added, `add` waits for the oldest.
class Window {
 public:
  explicit Window(std::size_t width) : width_(width) {}

  void add(Event event) {
    events_.push_back(event);
    if (events_.size() < width_) return;
    events_.front().wait_faultaware();
    events_.pop_front();
  }
  void wait_for_all() const {
    for (const Event event : events_) event.wait_faultaware();
  }

 private:
  std::size_t width_;
  std::deque<Event> events_;
};

/// Launches the stages. It is small, so each task that launches others takes a copy.
struct Pipeline {
  Event launch_block(const std::shared_ptr<File>& file, std::uintmax_t offset) const {
    const Future<Bytes> block = io.spawn(
        "read", [=] { return file->read_block(offset); }, after({}));
    const Future<Bytes> packed = cpus.spawn(
        "compress", [=] { return compress(block.get()); }, after(block));
    return cpus.spawn(
        "verify", [=] { verify(block.get(), packed.get()); }, after(packed));
  }

  Event launch_file(const fs::path& path) const {
    const auto opened = io.spawn(
        "open", [path] { return std::make_shared<File>(path); }, after({}));
    const auto launch_blocks = [*this, opened] {
      const std::shared_ptr<File>& file = opened.get();
      Window blocks(blocks_in_flight);
      for (std::uintmax_t at = 0; at < file->size(); at += block_size) blocks.add(launch_block(file, at));
      blocks.wait_for_all();
    };
    return cpus.spawn("file", launch_blocks, after(opened));
  }

  void launch_tree(const fs::path& directory, Window& files) const {
    const auto list = [directory] {
      return std::vector<fs::directory_entry>(fs::directory_iterator(directory), {});
    };
    const auto entries = io.spawn("list", list, after({}));
    if (entries.wait_faultaware() != WaitResult::TRIGGERED) return;  // Its response says why.
    for (const fs::directory_entry& entry : entries.get()) {
      std::error_code unknown;  // If the type is unknown, the task that opens the file reports why.
      if (entry.is_regular_file(unknown) || unknown) {
        files.add(launch_file(entry.path()));
      } else if (entry.is_directory(unknown) && !entry.is_symlink(unknown)) {
        launch_tree(entry.path(), files);
      }
    }
  }

  LaunchOptions after(Event precondition) const { return {.requests = requests, .after = precondition}; }

  Processor io;
  Processor cpus;
  const ProfilingRequestSet& requests;
};

}  // namespace

void compress_all(const Runtime& runtime, const std::vector<fs::path>& roots,
                  const ProfilingRequestSet& requests) {
  const Pipeline pipeline{runtime.io(), runtime.cpus(), requests};
  Window files(files_in_flight);
  for (const fs::path& root : roots) pipeline.launch_tree(root, files);
}
