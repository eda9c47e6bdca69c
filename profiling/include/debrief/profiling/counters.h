/// @file
/// Counters for any stretch of code, on any thread, with or without a runtime. The names are timemory's.
///
///     papi_vector counters("PAPI_TOT_INS, perf::PAGE-FAULTS");
///     counters.start();
///     work();
///     counters.stop();
///     std::cout << counters;
#pragma once

#include <debrief/profiling/detail/counter.h>
#include <debrief/profiling/errors.h>

#include <array>
#include <concepts>
#include <utility>

#pragma GCC visibility push(default)

namespace debrief {

namespace detail {
/// The events in a list such as `ProfilingRequest::add_counters` takes. It drops those past `most`, and all
/// if there is no memory.
std::vector<Counter> counters_for(std::string_view events, std::size_t most);
/// The value of `DEBRIEF_PAPI_EVENTS`.
std::string_view default_counter_events();
const CounterEvent& counter_event_of(int papi_code);
/// Throws `UsageError` unless both have the same events.
void merge_counters(std::span<Counter> into, std::span<const Counter> from, int sign);
std::ostream& print_counters(std::ostream& out, std::span<const Counter> counters);
std::ostream& print_rates(std::ostream& out, std::span<const Counter> counters, double time,
                          std::string_view unit);

/// The members that every set of counters has. A *lap* is the time from a `start` to its `stop`, which are
/// called on the same thread and in the same task. An object is for one thread at a time. Laps of different
/// objects may nest and overlap.
template <class Self, class Storage>
class CounterSet {
 public:
  /// Throws `UsageError` during a lap.
  void start() {
    if (is_running()) throw UsageError("the counters have been started already");
    context_ = start_lap(counters());
  }
  /// Adds the lap to the totals. Throws `UsageError` unless the caller has started one.
  void stop() {
    if (!is_running()) throw UsageError("the counters have not been started");
    stop_lap(counters(), context_);
    context_ = 0;
    ++laps_;
  }
  /// Forgets all laps, an open one included.
  void reset() {
    for (Counter& counter : counters()) counter = {counter.event};
    context_ = 0;
    laps_ = 0;
  }

  bool is_running() const { return context_ != 0; }
  long laps() const { return laps_; }
  std::size_t size() const { return size_; }

  /// Throws `UsageError` if there is no event at that position, and so does `status`.
  const CounterEvent& event(std::size_t position) const { return *at(position).event; }
  /// Whether the event's total is exact or an estimate, or why there is none.
  CountStatus status(std::size_t position) const { return at(position).total.status; }

  std::vector<std::string> labels() const { return texts(&CounterEvent::label); }
  std::vector<std::string> descriptions() const { return texts(&CounterEvent::description); }
  std::vector<std::string> units() const { return texts(&CounterEvent::unit); }

  /// `+=` and `-=` combine totals and numbers of laps, event by event. They throw `UsageError` unless both
  /// sides have the same events, in whatever order.
  Self& operator+=(const Self& other) { return merge(other, 1); }
  Self& operator-=(const Self& other) { return merge(other, -1); }

  friend std::ostream& operator<<(std::ostream& out, const CounterSet& set) {
    return print_counters(out, set.counters());
  }

 protected:
  explicit CounterSet(std::vector<Counter> chosen) : size_(chosen.size()) {
    if constexpr (std::same_as<Storage, std::vector<Counter>>) {
      storage_ = std::move(chosen);
    } else {
      for (std::size_t i = 0; i < size_; ++i) storage_.at(i) = chosen[i];
    }
  }

  CounterSet(Storage storage, std::size_t size) : storage_(std::move(storage)), size_(size) {}

  std::span<Counter> counters() { return std::span(storage_).first(std::min(size_, storage_.size())); }
  std::span<const Counter> counters() const {
    return std::span(storage_).first(std::min(size_, storage_.size()));
  }

  /// Fills `values`, which has room for them.
  template <class Values>
  Values read(Count Counter::*which, Values values) const {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = (at(i).*which).get();
    return values;
  }

 private:
  const Counter& at(std::size_t position) const {
    if (position >= counters().size()) throw UsageError("there is no event at that position");
    return storage_[position];
  }
  std::vector<std::string> texts(std::string CounterEvent::*which) const {
    std::vector<std::string> found;
    for (const Counter& counter : counters()) found.push_back(counter.event->*which);
    return found;
  }
  Self& merge(const CounterSet& other, int sign) {
    merge_counters(counters(), other.counters(), sign);
    laps_ += sign * other.laps_;
    return static_cast<Self&>(*this);
  }

  Storage storage_{};
  std::size_t size_;
  CountingContext context_ = 0;
  long laps_ = 0;
};

/// A set whose events are chosen at run time.
template <class Storage, std::size_t Most>
class ListedCounters : public CounterSet<ListedCounters<Storage, Most>, Storage> {
 public:
  using Values = std::vector<std::optional<long long>>;

  /// The events in the variable `DEBRIEF_PAPI_EVENTS`.
  ListedCounters() : ListedCounters(default_counter_events()) {}
  /// Commas, semicolons, spaces or quotes separate the names. Those that do not fit are dropped, so see
  /// `size()`.
  explicit ListedCounters(std::string_view events) : ListedCounters::CounterSet(counters_for(events, Most)) {}

  /// The total of each event that was counted in every lap.
  Values get() const { return this->read(&Counter::total, Values(this->size())); }
  /// The count of each event in the latest lap alone.
  Values last() const { return this->read(&Counter::last, Values(this->size())); }
};
}  // namespace detail

// NOLINTBEGIN(readability-identifier-naming)

/// Any events, chosen at run time.
using papi_vector = detail::ListedCounters<std::vector<detail::Counter>, limits::counter_events>;

/// Up to `N` events, chosen at run time and stored inline.
template <std::size_t N = 8>
using papi_array = detail::ListedCounters<std::array<detail::Counter, N>, N>;
using papi_array8_t = papi_array<8>;
using papi_array16_t = papi_array<16>;
using papi_array32_t = papi_array<32>;

/// An event as a template's argument: a preset from <papi.h>, or any name in quotes.
struct PapiEvent {
  constexpr PapiEvent(int preset) : code(preset) {}
  template <std::size_t N>
  constexpr PapiEvent(const char (&text)[N]) {  // NOLINT(modernize-avoid-c-arrays): a literal.
    static_assert(N <= limits::event_name_length + 1);
    for (std::size_t i = 0; i < N; ++i) name[i] = text[i];
  }

  const CounterEvent& find() const {
    return code != 0 ? detail::counter_event_of(code) : find_counter_event(name.data());
  }

  int code = 0;
  std::array<char, limits::event_name_length + 1> name{};
};

/// Events chosen at compile time, as in `papi_tuple<PAPI_TOT_INS, "perf::PAGE-FAULTS">`.
template <PapiEvent... Events>
class papi_tuple
    : public detail::CounterSet<papi_tuple<Events...>, std::array<detail::Counter, sizeof...(Events)>> {
 public:
  static_assert(sizeof...(Events) <= limits::counter_events);
  using Values = std::array<std::optional<long long>, sizeof...(Events)>;

  papi_tuple() : papi_tuple::CounterSet({detail::Counter{&Events.find()}...}, sizeof...(Events)) {}

  /// `get` gives the totals over all laps, and `last` the counts of the latest one.
  Values get() const { return this->read(&detail::Counter::total, Values()); }
  Values last() const { return this->read(&detail::Counter::last, Values()); }
};

/// The denominator of a rate: anything that only grows, with the name of its unit.
template <class T>
concept RateBase = requires {
  { T::now() } -> std::convertible_to<double>;
  { T::unit } -> std::convertible_to<std::string_view>;
};

/// Elapsed time, waits included.
struct wall_clock {
  static constexpr std::string_view unit = "s";
  static double now() { return static_cast<double>(Clock::now()) / 1e9; }
};

/// The time in which the caller itself was running.
struct cpu_clock {
  static constexpr std::string_view unit = "s";
  static double now() { return static_cast<double>(detail::counted_cpu_time().count()) / 1e9; }
};

/// A `papi_tuple` whose counts are divided by `Rate`. Laps and merges give a ratio of sums.
template <RateBase Rate, PapiEvent... Events>
class papi_rate_tuple : private papi_tuple<Events...> {
  using Tuple = papi_tuple<Events...>;

 public:
  using Values = std::array<std::optional<double>, sizeof...(Events)>;
  using Tuple::descriptions, Tuple::event, Tuple::is_running, Tuple::laps, Tuple::size, Tuple::status;

  void start() {
    Tuple::start();
    started_ = Rate::now();
  }
  void stop() {
    const double stopped = Rate::now();
    Tuple::stop();
    last_ = stopped - started_;
    total_ += last_;
  }
  void reset() { *this = {}; }

  /// None where an event was not counted, or `Rate` did not grow.
  Values get() const { return divided(Tuple::get(), total_); }
  Values last() const { return divided(Tuple::last(), last_); }
  /// The numerators and the denominator of `get`.
  const Tuple& counts() const { return *this; }
  double base() const { return total_; }

  std::vector<std::string> labels() const { return suffixed(Tuple::labels(), " per "); }
  std::vector<std::string> units() const { return suffixed(Tuple::units(), "/"); }

  papi_rate_tuple& operator+=(const papi_rate_tuple& other) {
    Tuple::operator+=(other);
    total_ += other.total_;
    return *this;
  }
  papi_rate_tuple& operator-=(const papi_rate_tuple& other) {
    Tuple::operator-=(other);
    total_ -= other.total_;
    return *this;
  }

  friend std::ostream& operator<<(std::ostream& out, const papi_rate_tuple& rates) {
    return detail::print_rates(out, rates.counters(), rates.total_, Rate::unit);
  }

 private:
  static Values divided(const typename Tuple::Values& counts, double base) {
    Values rates{};
    for (std::size_t i = 0; i < rates.size(); ++i) {
      if (counts[i] && base > 0) rates[i] = static_cast<double>(*counts[i]) / base;
    }
    return rates;
  }
  static std::vector<std::string> suffixed(std::vector<std::string> texts, std::string_view link) {
    for (std::string& text : texts) text.append(text.empty() ? "1" : "").append(link).append(Rate::unit);
    return texts;
  }

  double started_ = 0;
  double last_ = 0;
  double total_ = 0;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace debrief

#pragma GCC visibility pop
