#include "events/poison_set.h"

#include <utility>

namespace debrief::detail {
namespace {

// A block that grows past this size is split, since every call decodes a block from its start.
constexpr std::size_t most_gap_bytes = 256;

/// `count` ids, each `gap` after the one before.
struct GapRun {
  std::uint64_t gap = 0;
  std::uint64_t count = 0;
};

/// A cursor between two runs of a block. A run is a varint of twice its gap, plus one if a varint of its
/// count follows.
class GapReader {
 public:
  GapReader(std::uint64_t first, std::string_view bytes) : bytes_(bytes), last_(first) {}

  bool is_at_end() const { return position_ == bytes_.size(); }
  std::size_t position() const { return position_; }
  /// The last id before the cursor.
  std::uint64_t last() const { return last_; }

  GapRun next() {
    const std::uint64_t head = next_number();
    const GapRun run{head / 2, head % 2 == 0 ? 1 : next_number()};
    last_ += run.gap * run.count;
    return run;
  }

 private:
  std::uint64_t next_number() {
    std::uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint64_t digit = static_cast<unsigned char>(bytes_[position_++]);
      number |= digit % 128 << shift;
      if (digit < 128) return number;
    }
  }

  std::string_view bytes_;
  std::size_t position_ = 0;
  std::uint64_t last_;
};

/// Encodes runs, and joins neighbours with equal gaps.
class GapWriter {
 public:
  void add(GapRun run) {
    if (run.count == 0) return;
    if (run.gap != open_.gap) flush();
    open_ = {run.gap, open_.count + run.count};
  }
  /// Adds `run` with one more id inside it, which lies `distance` after the id that precedes the run.
  void add_split(GapRun run, std::uint64_t distance) {
    const std::uint64_t before = distance / run.gap;
    add({run.gap, before});
    add({distance % run.gap, 1});
    add({run.gap - distance % run.gap, 1});
    add({run.gap, run.count - before - 1});
  }
  const std::string& finish() {
    flush();
    return bytes_;
  }

 private:
  void flush() {
    const GapRun run = std::exchange(open_, {});
    if (run.count != 0) write(2 * run.gap + (run.count > 1 ? 1 : 0));
    if (run.count > 1) write(run.count);
  }
  void write(std::uint64_t number) {
    for (; number >= 128; number /= 128) bytes_ += static_cast<char>(128 + number % 128);
    bytes_ += static_cast<char>(number);
  }

  GapRun open_;
  std::string bytes_;
};

struct GapSearch {
  bool is_found;
  GapReader nearby;  // Before the last run that ends below the id, or at the block's start.
};

GapSearch search_gaps(GapReader reader, std::uint64_t id) {
  GapSearch search{reader.last() == id, reader};
  while (reader.last() < id && !reader.is_at_end()) {
    const GapReader before = reader;
    const GapRun run = reader.next();
    if (reader.last() >= id) return {(id - before.last()) % run.gap == 0, search.nearby};
    search.nearby = before;
  }
  return search;
}

/// Inserts `id` by rewriting the run that it falls in and that run's two neighbours, with which the new gaps
/// may merge.
void insert_among_gaps(std::string& bytes, GapReader reader, std::uint64_t id) {
  const std::size_t begin = reader.position();
  GapWriter writer;
  for (int i = 0; i < 3 && !reader.is_at_end(); ++i) {
    const std::uint64_t before = reader.last();
    const GapRun run = reader.next();
    if (before < id && id < reader.last()) {
      writer.add_split(run, id - before);
    } else {
      writer.add(run);
    }
  }
  if (reader.last() < id) writer.add({id - reader.last(), 1});
  bytes.replace(begin, reader.position() - begin, writer.finish());
}

/// Drops the node's bits, which are the same throughout a set, so that doubling a gap cannot overflow.
std::uint64_t id_within_node(EventId event) { return event.id % (std::uint64_t{1} << node_shift); }

}  // namespace

void PoisonSet::insert(EventId event) {
  const std::uint64_t id = id_within_node(event);
  const MutexLock lock(mutex_);
  auto& [first, bytes] = *std::prev(blocks_.upper_bound(id));
  const GapSearch search = search_gaps({first, bytes}, id);
  if (search.is_found) return;
  insert_among_gaps(bytes, search.nearby, id);
  if (bytes.size() <= most_gap_bytes) return;
  GapReader middle(first, bytes);
  while (middle.position() < most_gap_bytes / 2) middle.next();
  blocks_.emplace(middle.last(), bytes.substr(middle.position()));
  bytes.resize(middle.position());
  bytes.shrink_to_fit();
}

bool PoisonSet::contains(EventId event) const {
  const std::uint64_t id = id_within_node(event);
  const MutexLock lock(mutex_);
  const auto& [first, bytes] = *std::prev(blocks_.upper_bound(id));
  return search_gaps({first, bytes}, id).is_found;
}

}  // namespace debrief::detail
