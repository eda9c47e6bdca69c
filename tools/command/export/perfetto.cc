// Perfetto's own format. The numbers are those of the fields in its trace.proto.
#include <protozero/pbf_writer.hpp>

#include "export/trace.h"

namespace {

using protozero::pbf_writer;

namespace packet_field {
enum : std::uint32_t { TIMESTAMP = 8, SEQUENCE = 10, EVENT = 11, FLAGS = 13, TRACK = 60 };
}
namespace track_field {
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
}  // namespace track_field
namespace event_field {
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
}  // namespace event_field

void add_text(pbf_writer& out, std::uint32_t field, std::string_view text) {
  out.add_string(field, text.data(), text.size());
}

class PerfettoWriter final : public TraceWriter {
 public:
  explicit PerfettoWriter(OutputFile& out) : out_(out) {}

  void add_node(debrief::NodeId node, std::string_view name) override {
    add_packet(packet_field::TRACK, std::nullopt, [&](pbf_writer& out) {
      out.add_uint64(track_field::UUID, uuid_of(node));
      out.add_enum(track_field::CHILD_ORDERING, track_field::by_rank);
      pbf_writer process(out, track_field::PROCESS);
      process.add_int32(track_field::PROCESS_ID, node + 1);  // Zero is the kernel's.
      add_text(process, track_field::PROCESS_NAME, name);
    });
  }

  void add_lane(Lane lane, std::string_view name, Index rank) override {
    add_track(lane, name, [&](pbf_writer& out) { out.add_uint32(track_field::RANK, rank); });
  }

  void add_counter(Lane lane, std::string_view name, bool is_bytes) override {
    counter_ = lane;
    add_track(lane, name, [&](pbf_writer& out) {
      pbf_writer(out, track_field::COUNTER)
          .add_enum(track_field::COUNTER_UNIT, is_bytes ? track_field::bytes : 0);
    });
  }

  void add_value(Timestamp time, double value) override {
    add_event(event_field::COUNTER, counter_, time,
              [&](pbf_writer& out) { out.add_double(event_field::VALUE, value); });
  }

  // The reader sorts by time and keeps the order of ties, so an end may be written before what is inside.
  void add_slice(const Slice& slice) override {
    add_event(event_field::BEGIN, slice.lane, slice.from, [&](pbf_writer& out) {
      add_text(out, event_field::CATEGORY, slice.category);
      add_text(out, event_field::NAME, slice.name);
      for (const Arrow& arrow : slice.arrows_out) out.add_fixed64(event_field::FLOW_OUT, arrow.id);
      for (const std::uint64_t id : slice.arrows_in) out.add_fixed64(event_field::FLOW_IN, id);
      for (const auto& [name, value] : slice.details) {
        pbf_writer detail(out, event_field::DETAIL);
        add_text(detail, event_field::DETAIL_NAME, name);
        if (const auto* integer = std::get_if<std::int64_t>(&value))
          detail.add_int64(event_field::DETAIL_INTEGER, *integer);
        if (const auto* real = std::get_if<double>(&value))
          detail.add_double(event_field::DETAIL_REAL, *real);
        if (const auto* text = std::get_if<std::string>(&value))
          add_text(detail, event_field::DETAIL_TEXT, *text);
      }
    });
    add_event(event_field::END, slice.lane, slice.to, [](pbf_writer& /*out*/) {});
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
      out.add_uint32(packet_field::SEQUENCE, 1);                     // Without one, an event is discarded.
      if (out_.size() == 0) out.add_uint32(packet_field::FLAGS, 1);  // The sequence begins.
      if (time) out.add_int64(packet_field::TIMESTAMP, *time);
      pbf_writer contents(out, field);
      fill(contents);
    }
    out_.write(buffer_);
  }

  template <class Fill>
  void add_track(Lane lane, std::string_view name, Fill&& fill) {
    add_packet(packet_field::TRACK, std::nullopt, [&](pbf_writer& out) {
      out.add_uint64(track_field::UUID, lane.id);
      out.add_uint64(track_field::PARENT, uuid_of(lane.node));
      add_text(out, track_field::NAME, name);
      fill(out);
    });
  }

  template <class Fill>
  void add_event(event_field::Type type, Lane lane, Timestamp time, Fill&& fill) {
    add_packet(packet_field::EVENT, time, [&](pbf_writer& out) {
      out.add_enum(event_field::TYPE, type);
      out.add_uint64(event_field::TRACK, lane.id);
      fill(out);
    });
  }

  OutputFile& out_;
  std::string buffer_;
  Lane counter_{};
};

}  // namespace

void export_perfetto(const ExportJob& job) {
  OutputFile out(job.output);
  PerfettoWriter writer(out);
  write_trace(job, writer, out);
}
