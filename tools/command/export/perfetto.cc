// Perfetto's own format. The numbers are those of the fields in its trace.proto.
#include <protozero/pbf_writer.hpp>

#include "export/trace.h"

namespace {

using protozero::pbf_writer;

namespace packet {
enum : std::uint32_t { TIMESTAMP = 8, SEQUENCE = 10, EVENT = 11, FLAGS = 13, TRACK = 60 };
}
namespace track {
enum : std::uint32_t {
  UUID = 1,
  NAME = 2,
  PROCESS = 3,
  PARENT = 5,
  COUNTER = 8,
  CHILD_ORDERING = 11,
  RANK = 12
};
enum : std::uint32_t { PROCESS_ID = 1, PROCESS_NAME = 6, COUNTER_UNIT = 3 };
constexpr int by_rank = 3;
constexpr int bytes = 3;
}  // namespace track
namespace event {
enum : std::uint32_t {
  DETAIL = 4,
  TYPE = 9,
  TRACK = 11,
  CATEGORY = 22,
  NAME = 23,
  VALUE = 44,
  FLOW_OUT = 47,
  FLOW_IN = 48
};
enum : std::uint32_t { DETAIL_INTEGER = 4, DETAIL_REAL = 5, DETAIL_TEXT = 6, DETAIL_NAME = 10 };
enum Type { BEGIN = 1, END = 2, COUNTER = 4 };
}  // namespace event

void add_text(pbf_writer& out, std::uint32_t field, std::string_view text) {
  out.add_string(field, text.data(), text.size());
}

class PerfettoWriter final : public TraceWriter {
 public:
  explicit PerfettoWriter(OutputFile& out) : out_(out) {}

  void add_node(debrief::NodeId node, std::string_view name) override {
    add_packet(packet::TRACK, std::nullopt, [&](pbf_writer& out) {
      out.add_uint64(track::UUID, uuid_of(node));
      out.add_enum(track::CHILD_ORDERING, track::by_rank);
      pbf_writer process(out, track::PROCESS);
      process.add_int32(track::PROCESS_ID, node + 1);  // Zero is the kernel's.
      add_text(process, track::PROCESS_NAME, name);
    });
  }

  void add_lane(Lane lane, std::string_view name, Index rank) override {
    add_track(lane, name, [&](pbf_writer& out) { out.add_uint32(track::RANK, rank); });
  }

  void add_counter(Lane lane, std::string_view name, bool is_bytes) override {
    counter_ = lane;
    add_track(lane, name, [&](pbf_writer& out) {
      pbf_writer(out, track::COUNTER).add_enum(track::COUNTER_UNIT, is_bytes ? track::bytes : 0);
    });
  }

  void add_value(Timestamp time, double value) override {
    add_event(event::COUNTER, counter_, time, [&](pbf_writer& out) { out.add_double(event::VALUE, value); });
  }

  // The reader sorts by time and keeps the order of ties, so an end may be written before what is inside.
  void add_slice(const Slice& slice) override {
    add_event(event::BEGIN, slice.lane, slice.from, [&](pbf_writer& out) {
      add_text(out, event::CATEGORY, slice.category);
      add_text(out, event::NAME, slice.name);
      for (const Arrow& arrow : slice.arrows_out) out.add_fixed64(event::FLOW_OUT, arrow.id);
      for (const std::uint64_t id : slice.arrows_in) out.add_fixed64(event::FLOW_IN, id);
      for (const auto& [name, value] : slice.details) {
        pbf_writer detail(out, event::DETAIL);
        add_text(detail, event::DETAIL_NAME, name);
        if (const auto* integer = std::get_if<std::int64_t>(&value))
          detail.add_int64(event::DETAIL_INTEGER, *integer);
        if (const auto* real = std::get_if<double>(&value)) detail.add_double(event::DETAIL_REAL, *real);
        if (const auto* text = std::get_if<std::string>(&value)) add_text(detail, event::DETAIL_TEXT, *text);
      }
    });
    add_event(event::END, slice.lane, slice.to, [](pbf_writer& /*out*/) {});
  }

  void finish() override {}

 private:
  static std::uint64_t uuid_of(debrief::NodeId node) { return std::uint64_t{1} << 32U | node; }

  template <class Fill>
  void add_packet(std::uint32_t field, std::optional<Timestamp> time, Fill&& fill) {
    buffer_.clear();
    {
      pbf_writer trace(buffer_);
      pbf_writer out(trace, 1);
      out.add_uint32(packet::SEQUENCE, 1);                     // Without one, an event is discarded.
      if (out_.size() == 0) out.add_uint32(packet::FLAGS, 1);  // The sequence begins.
      if (time) out.add_int64(packet::TIMESTAMP, *time);
      pbf_writer contents(out, field);
      fill(contents);
    }
    out_.write(buffer_);
  }

  template <class Fill>
  void add_track(Lane lane, std::string_view name, Fill&& fill) {
    add_packet(packet::TRACK, std::nullopt, [&](pbf_writer& out) {
      out.add_uint64(track::UUID, lane.id);
      out.add_uint64(track::PARENT, uuid_of(lane.node));
      add_text(out, track::NAME, name);
      fill(out);
    });
  }

  template <class Fill>
  void add_event(event::Type type, Lane lane, Timestamp time, Fill&& fill) {
    add_packet(packet::EVENT, time, [&](pbf_writer& out) {
      out.add_enum(event::TYPE, type);
      out.add_uint64(event::TRACK, lane.id);
      fill(out);
    });
  }

  OutputFile& out_;
  std::string buffer_;
  Lane counter_{};
};

}  // namespace

std::unique_ptr<TraceWriter> perfetto_writer(OutputFile& out) {
  return std::make_unique<PerfettoWriter>(out);
}
