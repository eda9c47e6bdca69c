#pragma once

#include "background.h"
#include "loading/loader.h"

namespace debrief::analysis {

/// Takes a recording from its reader to a loader, on several threads.
///
/// The calling thread reads the chunks, and gathers them in batches. Each full batch gets a thread, which
/// decodes its responses, waits for the batch before it, and gives them to the loader. So the loader sees the
/// file in order, on one thread at a time, and a file of less than a batch needs no thread.
class Pipeline {
 public:
  Pipeline(RecordingReader& reader, Loader& loader) : reader_(reader), loader_(loader) {}

  /// Reads to the end, and returns the number of malformed responses. The loader may refer to the pipeline
  /// until it has finished. `progress` is as in `LoadOptions`.
  std::uint64_t run(const std::function<void(double)>& progress);

 private:
  struct Chunk {
    std::size_t process = 0;
    /// A process's record is copied only once, since it can be far larger than a chunk. Each later chunk has
    /// the parts that change and that the loader reads.
    std::unique_ptr<RecordedProcess> new_process{};
    std::vector<RecordedLane> new_lanes{};
    Timestamp last_time = never;
    // How many of its batch's are its own.
    std::size_t responses = 0;
    std::size_t links = 0;
    std::size_t calls = 0;
  };
  struct Batch {
    std::size_t size_in_bytes() const;

    std::vector<Chunk> chunks;
    std::vector<std::byte> responses;  // Each is a whole number of words, so all are aligned.
    std::vector<std::size_t> response_sizes;
    std::vector<EventLink> links;
    std::vector<RecordedCallback> calls;
    std::size_t call_bytes = 0;
    std::shared_future<void> previous;
  };

  // These run on the calling thread.
  void begin_chunk(const RecordedProcess& process);
  Batch take_batch();
  void send_batch();
  /// Returns once the loader has all that has been read.
  void catch_up();

  // These run on a batch's thread.
  void load(Batch batch);
  void begin_loading(Chunk& chunk);

  RecordingReader& reader_;
  Loader& loader_;
  const std::uint64_t file_bytes_ = reader_.size();
  Batch batch_;
  std::vector<std::size_t> lanes_sent_;  // For each process.

  // These belong to the thread whose turn it is with the loader.
  std::map<std::size_t, RecordedProcess> processes_;
  std::uint64_t malformed_ = 0;

  /// Oldest first. It is the last member, so that an exception waits for the threads before all else is gone.
  std::deque<std::shared_future<void>> sent_;
};

}  // namespace debrief::analysis
