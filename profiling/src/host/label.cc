#include <debrief/profiling/errors.h>
#include <debrief/profiling/host/label.h>

#include <boost/container/small_vector.hpp>
#include <cmath>

#include "embedding/recycling_allocator.h"
#include "internal_names.h"

namespace debrief::detail {

struct StoredLabel {
  // A copy that ends in a zero byte and is never freed, since a plug-in may be unloaded.
  std::string_view file{};
  std::uint32_t line = 0;
  bool has_tags = false;  // If so, it is a `TaggedLabel` that one operation owns. Otherwise it is a `Site`.
};

namespace {

using ProfilingMeasurements::OperationTags;

struct TaggedLabel : StoredLabel {
  std::optional<double> size{};
  boost::container::small_vector<OperationTags::Entry, 3> tags{};
};

struct Site : StoredLabel {
  std::string text{};
  const Site* next = nullptr;
};

// Lists of sites, which only grow. They take no lock, so a fork cannot catch them half changed.
constinit std::array<std::atomic<const Site*>, 4096> site_lists{};
constinit std::atomic<std::size_t> site_count{0};

/// Null past the limit. Two threads may both add a site, which does no harm. Throws `std::bad_alloc`.
const Site* find_site(std::string_view file, std::uint32_t line) {
  constexpr std::size_t longest_file = 4096;
  file = file.substr(file.size() - std::min(file.size(), longest_file));
  std::atomic<const Site*>& list = site_lists[(line + 509 * file.size()) % site_lists.size()];
  for (const Site* site = list.load(std::memory_order_acquire); site != nullptr; site = site->next) {
    if (site->line == line && site->file == file) return site;
  }
  if (site_count.load() >= limits::source_locations) {
    count_shortfall(Shortfall::SOURCE_LOCATIONS);
    return nullptr;
  }
  auto site = std::make_unique<Site>();
  site->file = site->text = file;
  site->line = line;
  ++site_count;
  while (!list.compare_exchange_weak(site->next, site.get())) {
  }
  return site.release();
}

struct FreeTaggedLabel {
  void operator()(TaggedLabel* label) const {
    std::destroy_at(label);
    RecyclingAllocator<TaggedLabel>::deallocate(label, 1);
  }
};

std::unique_ptr<TaggedLabel, FreeTaggedLabel> new_tagged_label() {
  return {::new (RecyclingAllocator<TaggedLabel>::allocate(1)) TaggedLabel, {}};
}

OperationTags::Value stored_value(std::string_view text) { return clip_name(text, limits::tag_length); }
OperationTags::Value stored_value(std::int64_t number) { return number; }
OperationTags::Value stored_value(double number) { return number; }

}  // namespace
}  // namespace debrief::detail

namespace debrief::hosting {

OperationLabel::OperationLabel(SourceLocation source, std::optional<double> size, std::span<const Tag> tags) {
  if (source.file != nullptr) if_memory_allows([&] { stored_ = find_site(source.file, source.line); });
  if (size && !std::isfinite(*size)) size.reset();
  if (!size && tags.empty()) return;
  if (tags.size() > limits::tags) count_shortfall(Shortfall::TAGS);
  if_memory_allows([&] {
    auto label = new_tagged_label();
    if (stored_ != nullptr) static_cast<StoredLabel&>(*label) = *stored_;
    label->has_tags = true;
    label->size = size;
    for (const Tag& tag : tags.first(std::min(tags.size(), limits::tags))) {
      label->tags.push_back({clip_name(tag.name, limits::tag_length),
                             std::visit([](auto value) { return stored_value(value); }, tag.value)});
    }
    stored_ = label.release();
  });
}

OperationLabel::OperationLabel(const OperationLabel& other) {
  if (!other.has_tags()) {
    stored_ = other.stored_;
    return;
  }
  if_memory_allows([&] {
    auto label = new_tagged_label();
    *label = static_cast<const TaggedLabel&>(*other.stored_);
    stored_ = label.release();
  });
}

void OperationLabel::release() {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): only a site is shared.
  if (stored_->has_tags)
    FreeTaggedLabel()(const_cast<TaggedLabel*>(static_cast<const TaggedLabel*>(stored_)));
}

SourceLocation OperationLabel::source() const {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it ends in a zero byte.
  return stored_ != nullptr ? SourceLocation(stored_->file.data(), stored_->line) : SourceLocation();
}

bool OperationLabel::has_tags() const { return stored_ != nullptr && stored_->has_tags; }

ProfilingMeasurements::OperationLaunch OperationLabel::launch(ProcessorId placement, int priority) const {
  if (stored_ == nullptr) return {.placement = placement, .priority = priority};
  return {std::string(stored_->file), stored_->line, placement, priority};
}

ProfilingMeasurements::OperationTags OperationLabel::tags() const {
  if (!has_tags()) return {};
  const auto& label = static_cast<const TaggedLabel&>(*stored_);
  return {label.size, {label.tags.begin(), label.tags.end()}};
}

}  // namespace debrief::hosting
