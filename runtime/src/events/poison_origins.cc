#include "events/poison_origins.h"

#include <debrief/profiling/host/text.h>
#include <debrief/profiling/shortfalls.h>
#include <fmt/format.h>

#include "base/profiler.h"

namespace debrief::detail {
namespace {

std::string quoted_beginning(std::string_view text) {
  constexpr std::size_t shown = 300;
  return in_quotes(text.substr(0, shown)) + (text.size() > shown ? "..." : "");
}

std::string outcome_in_words(const PoisonOrigins::Status& status) {
  std::string text = status.error_code == Faults::ERROR_CANCELLED ? "was cancelled" : "failed";
  if (status.error_code != Faults::ERROR_CANCELLED && status.error_code != Faults::ERROR_UNCAUGHT_EXCEPTION)
    text += fmt::format(" with code {}", status.error_code);
  if (!status.error_details.empty()) text += ": " + quoted_beginning(status.error_details.text());
  return text;
}

}  // namespace

void PoisonOrigins::note_ending(EventId event, OperationKind kind, std::string_view name,
                                const Status& status) {
  if (const std::optional<EventId> source = status.poisoned_event()) return pass_on(*source, event);
  if_memory_allows([&] {
    note_ending(event, fmt::format("{} {} ({})", printed(kind), quoted_beginning(name), printed(event)),
                status);
  });
}

void PoisonOrigins::note_ending(EventId event, std::string_view subject, const Status& status) {
  if (const std::optional<EventId> source = status.poisoned_event()) return pass_on(*source, event);
  if_memory_allows([&] { note(event, fmt::format("{} {}", subject, outcome_in_words(status))); });
}

void PoisonOrigins::note(EventId event, std::string_view sentence) {
  if (sentence.empty()) return;
  const MutexLock lock(mutex_);
  if (find(event)) return;
  Sentence kept;
  if (if_memory_allows([&] { kept = std::make_shared<const std::string>(sentence); })) insert(event, kept);
}

void PoisonOrigins::pass_on(EventId source, EventId event) {
  const MutexLock lock(mutex_);
  if (const Sentence sentence = find(source); sentence && !find(event)) insert(event, sentence);
}

std::string PoisonOrigins::of(EventId event) {
  const MutexLock lock(mutex_);
  std::string copy;
  if (const Sentence sentence = find(event)) if_memory_allows([&] { copy = *sentence; });
  return copy;
}

void PoisonOrigins::keep_at_least(std::size_t events) {
  const MutexLock lock(mutex_);
  capacity_ = std::max(capacity_, events);
}

PoisonOrigins::Sentence PoisonOrigins::find(EventId event) {
  if (const auto found = recent_.find(event.id); found != recent_.end()) return found->second;
  const auto found = older_.find(event.id);
  if (found == older_.end()) return nullptr;
  Sentence sentence = found->second;
  insert(event, sentence);
  return sentence;
}

void PoisonOrigins::insert(EventId event, const Sentence& sentence) {
  if (recent_.size() >= capacity_) {
    recent_.swap(older_);
    recent_.clear();
  }
  if_memory_allows([&] {
    mutex_.assume_held();
    recent_.emplace(event.id, sentence);
  });
}

}  // namespace debrief::detail
