#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>

#include "learning/histogram.h"
#include "learning/stored_text.h"

namespace debrief {
namespace {

constexpr const char* snapshot_key = "debrief_statistics";

auto order_of(const KindStatistics& kind) { return std::tie(kind.name, kind.tag); }

std::string microseconds_text(std::optional<Duration> time) {
  return time ? fmt::format("{:.1f}", static_cast<double>(time->count()) / 1000) : "-";
}

}  // namespace

const KindStatistics* StatisticsSnapshot::find(std::string_view name,
                                               std::optional<std::string_view> tag) const {
  const auto found = std::ranges::find_if(
      kinds, [&](const KindStatistics& kind) { return kind.name == name && kind.tag == tag; });
  return found != kinds.end() ? &*found : nullptr;
}

void StatisticsSnapshot::merge(const StatisticsSnapshot& other) {
  const bool is_new = *this == StatisticsSnapshot();
  from = is_new ? other.from : std::min(from, other.from);
  to = is_new ? other.to : std::max(to, other.to);
  for (const KindStatistics& kind : std::vector(other.kinds)) {  // A copy, as `other` may be this one.
    const auto own = std::ranges::lower_bound(kinds, order_of(kind), {}, order_of);
    if (own == kinds.end() || order_of(*own) != order_of(kind)) {
      kinds.insert(own, kind);
      continue;
    }
    own->count += kind.count;
    own->failures += kind.failures;
    own->rate += kind.rate;
    own->running.merge(kind.running);
    own->queueing.merge(kind.queueing);
  }
}

std::vector<std::byte> StatisticsSnapshot::serialize() const {
  using nlohmann::json;
  const auto write = [](const DurationDistribution& times) {
    return json::array({times.sum_, times.least_.count(), times.most_.count(), times.bins_});
  };
  json rows = json::array();
  for (const KindStatistics& kind : kinds) {
    rows.push_back(
        json::array({detail::store_text(kind.name), kind.tag ? detail::store_text(*kind.tag) : json(),
                     kind.count, kind.failures, kind.rate, write(kind.running), write(kind.queueing)}));
  }
  const std::string text = json{{snapshot_key, 1}, {"from", from}, {"to", to}, {"kinds", rows}}.dump();
  const ByteSpan bytes = detail::bytes_of(std::string_view(text));
  return {bytes.begin(), bytes.end()};
}

StatisticsSnapshot StatisticsSnapshot::deserialize(ByteSpan bytes) try {
  using nlohmann::json;
  constexpr std::int64_t most = INT64_MAX;
  const auto read = [](const json& in) {
    DurationDistribution times;
    times.sum_ = std::max(in.at(0).get<double>(), 0.0);
    times.least_ = Duration(detail::whole_number(in.at(1), 0, most));
    times.most_ = Duration(detail::whole_number(in.at(2), 0, most));
    for (const json& bin : in.at(3).get_ref<const json::array_t&>()) {
      const auto count = static_cast<std::uint64_t>(detail::whole_number(bin.at(1), 1, most >> 16U));
      times.bins_[static_cast<int>(
          detail::whole_number(bin.at(0), 0, detail::DurationHistogram::bin_count))] += count;
      times.count_ += count;
    }
    if (times.count_ != 0 && times.least_ > times.most_) throw std::invalid_argument("times");
    return times;
  };
  const json in = json::parse(detail::text_of(bytes));
  detail::whole_number(in.at(snapshot_key), 1, 1);
  StatisticsSnapshot snapshot{detail::whole_number(in.at("from"), -most, most),
                              detail::whole_number(in.at("to"), -most, most)};
  for (const json& row : in.at("kinds").get_ref<const json::array_t&>()) {
    snapshot.kinds.push_back(
        {detail::stored_text(row.at(0)),
         row.at(1).is_null() ? std::nullopt : std::optional(detail::stored_text(row.at(1))),
         static_cast<std::uint64_t>(detail::whole_number(row.at(2), 0, most)),
         static_cast<std::uint64_t>(detail::whole_number(row.at(3), 0, most)), row.at(4).get<double>(),
         read(row.at(5)), read(row.at(6))});
  }
  std::ranges::stable_sort(snapshot.kinds, {}, order_of);
  return snapshot;
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception&) {
  throw DecodeError("the bytes are not a snapshot of statistics, or are damaged");
}

std::ostream& operator<<(std::ostream& out, const StatisticsSnapshot& snapshot) {
  constexpr std::string_view layout = "{:>10}{:>9}{:>12}{:>12}{:>12}{:>12}{:>12}  {}\n";
  out << fmt::format(layout, "count", "failed", "per second", "mean µs", "median µs", "p99 µs", "queued µs",
                     "kind");
  for (const KindStatistics& kind : snapshot.kinds) {
    out << fmt::format(
        layout, kind.count, kind.failures, fmt::format("{:.1f}", kind.rate),
        microseconds_text(kind.running.mean()), microseconds_text(kind.running.quantile(0.5)),
        microseconds_text(kind.running.quantile(0.99)), microseconds_text(kind.queueing.quantile(0.5)),
        hosting::in_quotes(kind.name) + (kind.tag ? ", " + hosting::in_quotes(*kind.tag) : ""));
  }
  return out;
}

}  // namespace debrief
