#include <debrief/analysis/kind_table.h>

#include <bit>

namespace debrief::analysis {

KindFigures KindTable::operator[](std::size_t index) const {
  const auto sum = [](std::uint64_t bits) { return TotalDuration(std::bit_cast<double>(bits)); };
  const auto time = [](Timestamp kept) {
    return kept != never ? std::optional(Duration(kept)) : std::nullopt;
  };
  const Row row = rows_[index];
  const Row before = index != 0 ? rows_[index - 1] : Row();
  KindFigures figures{.kind = row.kind,
                      .name = names_.substr(before.name_end, row.name_end - before.name_end),
                      .type = row.type,
                      .count = row.count,
                      .failed = row.failed,
                      .total = sum(row.total),
                      .median = time(row.median),
                      .p99 = time(row.p99),
                      .maximum = time(row.maximum),
                      .time = {sum(row.waiting), sum(row.queued), sum(row.running), sum(row.blocked)},
                      .device_time = sum(row.device_time),
                      .running_median = time(row.running_median),
                      .running_p99 = time(row.running_p99),
                      .waiting_median = time(row.waiting_median),
                      .queued_median = time(row.queued_median),
                      .longest = row.longest};
  if (row.source != none) figures.source = sources_[row.source];
  if (row.has_off_cpu != 0) figures.off_cpu = sum(row.off_cpu);
  for (std::size_t each = before.buckets_end; each < row.buckets_end; ++each) {
    const Bucket bucket = buckets_[each];
    figures.histogram.push_back({Duration(bucket.from), Duration(bucket.to), bucket.count});
  }
  return figures;
}

KindFigures KindTable::at(std::size_t index) const {
  if (index >= size()) detail::throw_no_such_row(index, size());
  return (*this)[index];
}

void KindTable::push_back(const KindFigures& figures) {
  const auto sum = [](TotalDuration total) { return std::bit_cast<std::uint64_t>(total.count()); };
  const auto time = [](std::optional<Duration> known) { return known ? known->count() : never; };
  Index source = none;
  if (figures.source) {
    source = source_numbers_.try_emplace(*figures.source, static_cast<Index>(sources_.size())).first->second;
    if (source == sources_.size()) sources_.push_back(*figures.source);
  }
  names_ += figures.name;
  for (const KindFigures::Bucket& bucket : figures.histogram)
    buckets_.push_back({bucket.from.count(), bucket.to.count(), bucket.count});
  rows_.push_back({.kind = figures.kind,
                   .source = source,
                   .longest = figures.longest,
                   .type = figures.type,
                   .name_end = names_.size(),
                   .buckets_end = buckets_.size(),
                   .count = figures.count,
                   .failed = figures.failed,
                   .total = sum(figures.total),
                   .waiting = sum(figures.time.waiting),
                   .queued = sum(figures.time.queued),
                   .running = sum(figures.time.running),
                   .blocked = sum(figures.time.blocked),
                   .device_time = sum(figures.device_time),
                   .off_cpu = sum(figures.off_cpu.value_or(TotalDuration())),
                   .has_off_cpu = static_cast<std::uint8_t>(figures.off_cpu.has_value()),
                   .median = time(figures.median),
                   .p99 = time(figures.p99),
                   .maximum = time(figures.maximum),
                   .running_median = time(figures.running_median),
                   .running_p99 = time(figures.running_p99),
                   .waiting_median = time(figures.waiting_median),
                   .queued_median = time(figures.queued_median)});
}

}  // namespace debrief::analysis
