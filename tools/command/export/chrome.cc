// The JSON that chrome://tracing, Perfetto and speedscope read.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "export/trace.h"

namespace {

std::string in_quotes(std::string_view text) { return nlohmann::json(text).dump(); }

/// Written from the integer, since a real number would not hold every nanosecond of a long run.
std::string microseconds(Timestamp time) { return fmt::format("{}.{:03}", time / 1000, time % 1000); }

class ChromeWriter final : public TraceWriter {
 public:
  explicit ChromeWriter(OutputFile& out) : out_(out) {
    out_.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  }

  void add_node(debrief::NodeId node, std::string_view name) override {
    add_event('M', {0, node}, fmt::format(R"("name":"process_name","args":{{"name":{}}})", in_quotes(name)));
  }

  void add_lane(Lane lane, std::string_view name, Index rank) override {
    add_event('M', lane, fmt::format(R"("name":"thread_name","args":{{"name":{}}})", in_quotes(name)));
    add_event('M', lane, fmt::format(R"("name":"thread_sort_index","args":{{"sort_index":{}}})", rank));
  }

  void add_counter(Lane lane, std::string_view name, bool is_bytes) override {
    counter_ = {0, lane.node};
    counter_fields_ =
        fmt::format(R"("name":{},"args":{{"{}":)", in_quotes(name), is_bytes ? "bytes" : "value");
  }

  void add_value(Timestamp time, double value) override {
    add_event('C', counter_, fmt::format(R"("ts":{},{}{}}})", microseconds(time), counter_fields_, value));
  }

  void add_slice(const Slice& slice) override {
    nlohmann::json details = nlohmann::json::object();
    for (const auto& [name, value] : slice.details)
      std::visit([&, key = name](const auto& each) { details.emplace(key, each); }, value);
    add_event('X', slice.lane,
              fmt::format(R"("cat":"{}","name":{},"ts":{},"dur":{},"args":{})", slice.category,
                          in_quotes(slice.name), microseconds(slice.from),
                          microseconds(slice.to - slice.from), details.dump()));
    // Viewers attach each end of an arrow to the slice that is open at its time, and the arrow's start must
    // be the earlier of the two.
    for (const std::uint64_t id : slice.arrows_in) add_arrow('f', slice.lane, id, slice.from);
    for (const Arrow& arrow : slice.arrows_out)
      add_arrow('s', slice.lane, arrow.id,
                arrow.arrival >= slice.to ? std::max(slice.from, slice.to - 1) : slice.from);
  }

  void finish() override { out_.write("\n]}\n"); }

 private:
  void add_arrow(char phase, Lane lane, std::uint64_t id, Timestamp time) {
    add_event(phase, lane,
              fmt::format(R"("cat":"dependency","name":"dependency","id":{},"bp":"e","ts":{})", id,
                          microseconds(time)));
  }

  void add_event(char phase, Lane lane, std::string_view fields) {
    // Viewers take a thread whose number is its process's for the main one, and zero for the kernel's.
    const std::uint64_t thread = lane.id != 0 ? lane.id + 100'000UL : lane.node + 1U;
    out_.write(fmt::format(R"({}{{"ph":"{}","pid":{},"tid":{},{}}})", std::exchange(separator_, ",\n"), phase,
                           lane.node + 1, thread, fields));
  }

  OutputFile& out_;
  std::string_view separator_ = "\n";
  Lane counter_{};
  std::string counter_fields_;
};

}  // namespace

void export_chrome(const ExportJob& job) {
  OutputFile out(job.output);
  ChromeWriter writer(out);
  write_trace(job, writer, out);
}
