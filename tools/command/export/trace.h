// What the two trace formats have in common.
#pragma once

#include <variant>

#include "export/exporters.h"
#include "output/file.h"

/// Slices come in order of starting, each before those inside it, and those of one lane nest.
class TraceWriter {
 public:
  /// A row of slices, or of a counter's values. A track whose slices overlap has several.
  struct Lane {
    Index id;  ///< From 1.
    debrief::NodeId node;
  };
  struct Arrow {
    std::uint64_t id;  ///< From 1.
    Timestamp arrival;
  };
  struct Slice {
    Lane lane;
    std::string_view category;
    std::string_view name;
    Timestamp from;
    Timestamp to;
    std::vector<std::pair<std::string, std::variant<std::int64_t, double, std::string>>> details{};
    std::vector<Arrow> arrows_out{};
    std::vector<std::uint64_t> arrows_in{};
  };

  TraceWriter() = default;
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;
  virtual ~TraceWriter() = default;

  virtual void add_node(debrief::NodeId node, std::string_view name) = 0;
  /// Lanes of the same `rank` and name belong together.
  virtual void add_lane(Lane lane, std::string_view name, Index rank) = 0;
  virtual void add_slice(const Slice& slice) = 0;
  /// Begins a counter, to which the later calls of `add_value` add.
  virtual void add_counter(Lane lane, std::string_view name, bool is_bytes) = 0;
  virtual void add_value(Timestamp time, double value) = 0;
  virtual void finish() = 0;
};

/// Gives the writer the whole trace, and closes `out`, which is the file that it writes to.
void write_trace(const ExportJob& job, TraceWriter& writer, OutputFile& out);
/// The regions' part of that. Its lanes come after `last_lane`.
void add_region_lanes(const Profile& profile, Window window, Index last_lane, TraceWriter& writer);
