#include "events/poison_set.h"

#include <utility>

namespace debrief::detail {
namespace {

constexpr std::size_t most_gap_bytes = 256;  // In a block, which every call reads from its start.

/// `count` ids, each `gap` after the one before.
struct GapRun {
  std::uint64_t gap = 0;
  std::uint64_t count = 0;
};

/// A place between two runs of a block.
class GapReader {
 public:
  GapReader(std::uint64_t first, std::string_view bytes) : bytes_(bytes), last_(first) {}

  bool is_at_end() const { return position_ == bytes_.size(); }
  std::size_t position() const { return position_; }
  /// The id just before this place.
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
  /// Adds `run`, and one more id within it, at `distance` from the id before the run.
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

/// Rewrites the run that `id` falls in, and one on either side, which it may join.
void insert_among_gaps(std::string& bytes, GapReader reader, std::uint64_t id) {
  const std::size_t begin = reader.position();
  GapWriter writer;
  for (int i = 0; i < 3 && !reader.is_at_end(); ++i) {
    const std::uint64_t before = reader.last();
    const GapRun run = reader.next();
    before < id&& id < reader.last() ? writer.add_split(run, id - before) : writer.add(run);
  }
  if (reader.last() < id) writer.add({id - reader.last(), 1});
  bytes.replace(begin, reader.position() - begin, writer.finish());
}

/// A set has the events of one node. Without that, twice a gap cannot overflow.
std::uint64_t id_within_node(EventId event) { return event.id % (std::uint64_t{1} << node_shift); }

}  // namespace

void PoisonSet::insert(EventId event) {
  const std::uint64_t id = id_within_node(event);
  const std::lock_guard lock(mutex_);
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
  const std::lock_guard lock(mutex_);
  const auto& [first, bytes] = *std::prev(blocks_.upper_bound(id));
  return search_gaps({first, bytes}, id).is_found;
}

}  // namespace debrief::detail
