#include "node/settings.h"

#include <debrief/profiling/errors.h>
#include <debrief/profiling/host/settings.h>
#include <debrief/profiling/host/text.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "base/cpu.h"
#include "base/log.h"
#include "base/profiler.h"

namespace debrief::detail {
namespace {

constexpr std::string_view flag_prefix = "--debrief-";
constexpr std::string_view variable_prefix = "DEBRIEF_";
/// Variables that other code reads, and that must not be reported as unknown settings.
constexpr std::array<std::string_view, 6> read_elsewhere{"DEBRIEF_PAPI_EVENTS",      "DEBRIEF_SECRET",
                                                         "DEBRIEF_LISTENING_SOCKET", "DEBRIEF_RECORD_RUN",
                                                         "DEBRIEF_RECORD_RUN_FILE",  "DEBRIEF_JOB_MEMBER"};

/// Thrown by the parsers. Their caller words the error, since it knows the setting and what was expected.
struct UnreadableSetting : std::exception {};

std::string in_lower_case(std::string_view text) {
  std::string lower;
  for (const unsigned char letter : text) lower += static_cast<char>(std::tolower(letter));
  return lower;
}

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

template <class T>
struct Spelling {
  std::string_view word;
  T meaning;
};

template <class T>
std::optional<T> meaning_of(std::string_view text, std::initializer_list<Spelling<T>> spellings) {
  const auto* found = std::ranges::find(spellings, in_lower_case(text), &Spelling<T>::word);
  return found != spellings.end() ? std::optional(found->meaning) : std::nullopt;
}

template <class T>
T parse_word(std::string_view text, std::initializer_list<Spelling<T>> spellings) {
  const std::optional<T> meaning = meaning_of(text, spellings);
  if (!meaning) throw UnreadableSetting();
  return *meaning;
}

struct Quantity {
  double number = 0;
  std::string unit;  // In lower case.
};

/// A number of zero or more, in decimal unless it begins with `0x`, and whatever follows it.
Quantity parse_quantity(std::string_view text) {
  const std::string lower = in_lower_case(text.substr(text.starts_with('+') ? 1 : 0));
  const bool is_hex = lower.starts_with("0x");
  double number = 0;
  const auto [end, error] =
      std::from_chars(lower.data() + (is_hex ? 2 : 0), lower.data() + lower.size(), number,
                      is_hex ? std::chars_format::hex : std::chars_format::general);
  if (error != std::errc() || !std::isfinite(number) || number < 0) throw UnreadableSetting();
  return {number, std::string(without_blanks(end))};
}

int parse_count(std::string_view text) {
  const auto [count, unit] = parse_quantity(text);
  if (!unit.empty() || count != std::floor(count) || count >= 1e9) throw UnreadableSetting();
  return static_cast<int>(count);
}

std::size_t parse_size(std::string_view text) {
  constexpr std::string_view prefixes = "kmgtpe";
  const Quantity quantity = parse_quantity(text);
  std::string_view unit = quantity.unit;
  int power = 0;
  if (!unit.empty() && prefixes.find(unit.front()) != std::string_view::npos) {
    power = 1 + static_cast<int>(prefixes.find(unit.front()));
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  const double bytes = std::ldexp(quantity.number, 10 * power);
  const bool is_whole = quantity.number == std::floor(quantity.number);
  if ((!unit.empty() && unit != "b") || bytes >= 0x1p64 || (!is_whole && power == 0))
    throw UnreadableSetting();
  // Round a fraction such as 1.1G up, because a memory's size must be a multiple of 32 bytes.
  return static_cast<std::size_t>(is_whole ? bytes : std::ceil(bytes / 32) * 32);
}

Duration parse_duration(std::string_view text) {
  const auto [number, unit] = parse_quantity(text);
  const double nanoseconds =
      number * parse_word<double>(
                   unit, {{"us", 1e3}, {"ms", 1e6}, {"", 1e9}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}});
  if (nanoseconds >= 1e18) throw UnreadableSetting();
  return Duration(std::llround(nanoseconds));
}

bool parse_switch(std::string_view text) {
  const std::optional<bool> is_on = as_switch(text);
  if (!is_on) throw UnreadableSetting();
  return *is_on;
}

BudgetPolicy parse_policy(std::string_view text) {
  return parse_word<BudgetPolicy>(text, {{"pause", BudgetPolicy::PAUSE}, {"drop", BudgetPolicy::DROP}});
}

GpuApi parse_gpu_api(std::string_view text) {
  return parse_word<GpuApi>(text, {{"any", GpuApi::ANY}, {"cuda", GpuApi::CUDA}, {"opencl", GpuApi::OPENCL}});
}

GpuLookahead parse_lookahead(std::string_view text) {
  if (in_lower_case(text) == "auto") return GpuLookahead::AUTO;
  return parse_switch(text) ? GpuLookahead::ON : GpuLookahead::OFF;
}

TransportKind parse_transport(std::string_view text) {
  return parse_word<TransportKind>(text, {{"auto", TransportKind::AUTO},
                                          {"none", TransportKind::NONE},
                                          {"tcp", TransportKind::TCP},
                                          {"mpi", TransportKind::MPI}});
}

std::string parse_text(std::string_view text) { return std::string(text); }

template <auto Member, auto Parse>
void assign(Config& config, std::string_view text) {
  config.*Member = Parse(text);
}

/// For a setting that is a text, `on` or `off`. `off` empties it. `on` keeps the earlier text, and is refused
/// if there is none: a recording under a default name could overwrite another.
template <std::string Config::*Member>
void assign_switchable(Config& config, std::string_view text) {
  const std::optional<bool> is_on = as_switch(text);
  if (!is_on) {
    config.*Member = text;
  } else if (!*is_on) {
    (config.*Member).clear();
  } else if ((config.*Member).empty()) {
    throw UnreadableSetting();
  }
}

template <auto Member, auto Least, auto Most>
bool is_within(const Config& config) {
  return config.*Member >= Least && config.*Member <= Most;
}

template <int Config::*Member>
constexpr auto is_count = is_within<Member, 0, limits::processors_per_kind>;

template <std::size_t Config::*Member>
bool is_memory_size(const Config& config) {
  return config.*Member > 0 && config.*Member % 32 == 0;
}

struct Setting {
  std::string_view name;  // As in `Config`.
  std::string_view expected;
  void (*assign)(Config&, std::string_view);
  bool (*is_valid)(const Config&) = [](const Config& /*config*/) { return true; };
};

constexpr std::string_view a_count = "a whole number from 0 to 1024";
constexpr std::string_view a_memory_size =
    "a positive multiple of 32 bytes, or a size with a unit such as K, M or G";

constexpr std::array<Setting, 26> settings{{
    {"cpus", "a whole number from 1 to 1024", assign<&Config::cpus, parse_count>,
     [](const Config& config) {
       return !config.cpus || is_within<&Config::cpus, 1, limits::processors_per_kind>(config);
     }},
    {"utility", a_count, assign<&Config::utility, parse_count>, is_count<&Config::utility>},
    {"io", a_count, assign<&Config::io, parse_count>, is_count<&Config::io>},
    {"channels", a_count, assign<&Config::channels, parse_count>, is_count<&Config::channels>},
    {"stack_size", "a size from 64 KiB to 1 GiB, in bytes or with a unit such as K, M or G",
     assign<&Config::stack_size, parse_size>, is_within<&Config::stack_size, 1ULL << 16U, 1ULL << 30U>},
    {"memory_size", a_memory_size, assign<&Config::memory_size, parse_size>,
     is_memory_size<&Config::memory_size>},
    {"response_budget", "a size from 4 KiB to 1 TiB, in bytes or with a unit such as K, M or G",
     assign<&Config::response_budget, parse_size>,
     is_within<&Config::response_budget, 1ULL << 12U, 1ULL << 40U>},
    {"budget_policy", "pause or drop", assign<&Config::budget_policy, parse_policy>,
     is_within<&Config::budget_policy, BudgetPolicy::PAUSE, BudgetPolicy::DROP>},
    {"budget_patience", "a time of zero or more, in seconds or with a unit (us, ms, s, min, h)",
     assign<&Config::budget_patience, parse_duration>,
     [](const Config& config) { return config.budget_patience >= Duration::zero(); }},
    {"gpus", a_count, assign<&Config::gpus, parse_count>, is_count<&Config::gpus>},
    {"gpu_api", "any, cuda or opencl", assign<&Config::gpu_api, parse_gpu_api>,
     is_within<&Config::gpu_api, GpuApi::ANY, GpuApi::OPENCL>},
    {"gpu_memory_size", a_memory_size, assign<&Config::gpu_memory_size, parse_size>,
     is_memory_size<&Config::gpu_memory_size>},
    {"cupti", "on or off", assign<&Config::cupti, parse_switch>},
    {"gpu_lookahead", "auto, on or off", assign<&Config::gpu_lookahead, parse_lookahead>,
     is_within<&Config::gpu_lookahead, GpuLookahead::AUTO, GpuLookahead::OFF>},
    {"gpu_pinned_size", "a size of zero or more, in bytes or with a unit such as K, M or G",
     assign<&Config::gpu_pinned_size, parse_size>},
    {"record", "a path, such as run.debrief, or off", assign_switchable<&Config::record>},
    {"record_counters", "a list of PAPI events, or off", assign_switchable<&Config::record_counters>},
    {"record_sample", "a whole number from 1 to 999999999", assign<&Config::record_sample, parse_count>,
     [](const Config& config) { return config.record_sample >= 1; }},
    {"record_append", "on or off", assign<&Config::record_append, parse_switch>},
    {"profile", "a list of groups, such as io+field", assign<&Config::profile, parse_text>,
     [](const Config& config) { return !config.profile.starts_with('-'); }},
    {"meter", "on or off", assign<&Config::meter, parse_switch>},
    {"transport", "auto, none, tcp or mpi", assign<&Config::transport, parse_transport>,
     is_within<&Config::transport, TransportKind::AUTO, TransportKind::MPI>},
    {"peers", "a list of host:port", assign<&Config::peers, parse_text>},
    {"node", "a whole number from 0 to 65534", assign<&Config::node, parse_count>,
     is_within<&Config::node, 0, limits::nodes - 1>},
    {"listen", "a host", assign<&Config::listen, parse_text>},
    {"node_timeout", "a time of at least 10 ms, in seconds or with a unit (us, ms, s, min, h)",
     assign<&Config::node_timeout, parse_duration>,
     [](const Config& config) { return config.node_timeout >= std::chrono::milliseconds(10); }},
}};

/// `name` as it is written after `prefix`: in capitals for a variable, with hyphens for a flag.
std::string spelled(std::string_view prefix, std::string_view name) {
  std::string word(prefix);
  for (const unsigned char letter : name) {
    const bool separator = letter == '_' || letter == '-';
    word += static_cast<char>(prefix == flag_prefix ? (separator ? '-' : std::tolower(letter))
                                                    : (separator ? '_' : std::toupper(letter)));
  }
  return word;
}

const Setting* find_setting(std::string_view prefix, std::string_view word) {
  const std::string wanted = spelled(prefix, word.substr(prefix.size()));
  const auto* found =
      std::ranges::find(settings, wanted, [&](auto& known) { return spelled(prefix, known.name); });
  return found == settings.end() ? nullptr : found;
}

std::string unknown_setting(std::string_view prefix, std::string_view word) {
  std::string known;
  for (const Setting& setting : settings)
    known += (known.empty() ? "" : ", ") + spelled(prefix, setting.name);
  return fmt::format("{} is not a setting; they are {}", in_quotes(word), known);
}

void apply(const Setting& setting, std::string_view source, std::string_view text, Config& config) {
  const std::string trimmed(without_quotes(text));
  // What starts with -- is the next flag, not a value.
  bool parsed = !trimmed.empty() && !trimmed.starts_with("--");
  try {
    setting.assign(config, trimmed);
  } catch (const UnreadableSetting&) {
    parsed = false;
  }
  if (!parsed || !setting.is_valid(config)) {
    throw UsageError(fmt::format("{} is {}, but must be {}", source, in_quotes(text), setting.expected));
  }
}

void apply_variables(Config& config) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    if (!assignment.starts_with(variable_prefix)) continue;
    const std::string_view name = assignment.substr(0, assignment.find('='));
    const std::string_view value = assignment.substr(std::min(name.size() + 1, assignment.size()));
    if (without_quotes(value).empty() || std::ranges::count(read_elsewhere, name) != 0) continue;
    if (const Setting* setting = find_setting(variable_prefix, name)) {
      apply(*setting, name, value, config);
    } else {
      warn(unknown_setting(variable_prefix, name));  // It may be meant for a later release.
    }
  }
}

void apply_flags(Config& config, std::vector<char*>& arguments) {
  for (auto next = arguments.begin(); next != arguments.end() && std::string_view(*next) != "--";) {
    const std::string_view word = *next;
    const std::string_view flag = word.substr(0, word.find('='));
    const bool is_tau_flag = in_lower_case(flag) == "--profile";
    if (!word.starts_with(flag_prefix) && !word.starts_with("--debrief_") && !is_tau_flag) {
      ++next;
      continue;
    }
    const Setting* setting = find_setting(flag_prefix, is_tau_flag ? "--debrief-profile" : flag);
    if (setting == nullptr) throw UsageError(unknown_setting(flag_prefix, flag));
    const bool separate = flag == word;
    if (separate && next + 1 == arguments.end()) {
      throw UsageError(fmt::format("{} needs a value: {}", flag, setting->expected));
    }
    apply(*setting, flag, separate ? next[1] : word.substr(flag.size() + 1), config);
    next = arguments.erase(next, next + (separate ? 2 : 1));
  }
}

}  // namespace

Config resolve_config(Config config, std::vector<char*>& arguments) {
  for (const Setting& setting : settings) {
    if (!setting.is_valid(config)) {
      throw UsageError(fmt::format("Config::{} must be {}", setting.name, setting.expected));
    }
  }
  apply_variables(config);
  apply_flags(config, arguments);
  if (!config.cpus) config.cpus = std::min(usable_cpus(), limits::processors_per_kind);
  return config;
}

}  // namespace debrief::detail
