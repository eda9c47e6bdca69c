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

/// Parses a setting that is a text, `on` or `off`. `off` empties it. `on` keeps the earlier text, and is
/// refused if there is none: a recording under a default name could overwrite another.
std::string parse_switchable(std::string_view text, const std::string& before) {
  const std::optional<bool> is_on = as_switch(text);
  if (!is_on) return std::string(text);
  if (*is_on && before.empty()) throw UnreadableSetting();
  return *is_on ? before : std::string();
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

bool is_count(int count, int least) { return count >= least && count <= limits::processors_per_kind; }

struct Setting {
  std::string_view name;  // As in `Config`.
  std::string_view expected;
  void (*assign)(Config&, const std::string&);
  bool (*is_valid)(const Config&);
};

constexpr std::array<Setting, 26> settings{{
    {"cpus", "a whole number from 1 to 1024",
     [](Config& config, const std::string& text) { config.cpus = parse_count(text); },
     [](const Config& config) { return is_count(config.cpus.value_or(1), 1); }},
    {"utility", "a whole number from 0 to 1024",
     [](Config& config, const std::string& text) { config.utility = parse_count(text); },
     [](const Config& config) { return is_count(config.utility, 0); }},
    {"io", "a whole number from 0 to 1024",
     [](Config& config, const std::string& text) { config.io = parse_count(text); },
     [](const Config& config) { return is_count(config.io, 0); }},
    {"channels", "a whole number from 0 to 1024",
     [](Config& config, const std::string& text) { config.channels = parse_count(text); },
     [](const Config& config) { return is_count(config.channels, 0); }},
    {"stack_size", "a size from 64 KiB to 1 GiB, in bytes or with a unit such as K, M or G",
     [](Config& config, const std::string& text) { config.stack_size = parse_size(text); },
     [](const Config& config) {
       return config.stack_size >= 1ULL << 16U && config.stack_size <= 1ULL << 30U;
     }},
    {"memory_size", "a positive multiple of 32 bytes, or a size with a unit such as K, M or G",
     [](Config& config, const std::string& text) { config.memory_size = parse_size(text); },
     [](const Config& config) { return config.memory_size > 0 && config.memory_size % 32 == 0; }},
    {"response_budget", "a size from 4 KiB to 1 TiB, in bytes or with a unit such as K, M or G",
     [](Config& config, const std::string& text) { config.response_budget = parse_size(text); },
     [](const Config& config) {
       return config.response_budget >= 1ULL << 12U && config.response_budget <= 1ULL << 40U;
     }},
    {"budget_policy", "pause or drop",
     [](Config& config, const std::string& text) { config.budget_policy = parse_policy(text); },
     [](const Config& config) {
       return config.budget_policy == BudgetPolicy::PAUSE || config.budget_policy == BudgetPolicy::DROP;
     }},
    {"budget_patience", "a time of zero or more, in seconds or with a unit (us, ms, s, min, h)",
     [](Config& config, const std::string& text) { config.budget_patience = parse_duration(text); },
     [](const Config& config) { return config.budget_patience >= Duration::zero(); }},
    {"gpus", "a whole number from 0 to 1024",
     [](Config& config, const std::string& text) { config.gpus = parse_count(text); },
     [](const Config& config) { return is_count(config.gpus, 0); }},
    {"gpu_api", "any, cuda or opencl",
     [](Config& config, const std::string& text) { config.gpu_api = parse_gpu_api(text); },
     [](const Config& config) { return config.gpu_api >= GpuApi::ANY && config.gpu_api <= GpuApi::OPENCL; }},
    {"gpu_memory_size", "a positive multiple of 32 bytes, or a size with a unit such as K, M or G",
     [](Config& config, const std::string& text) { config.gpu_memory_size = parse_size(text); },
     [](const Config& config) { return config.gpu_memory_size > 0 && config.gpu_memory_size % 32 == 0; }},
    {"cupti", "on or off", [](Config& config, const std::string& text) { config.cupti = parse_switch(text); },
     [](const Config& /*config*/) { return true; }},
    {"gpu_lookahead", "auto, on or off",
     [](Config& config, const std::string& text) { config.gpu_lookahead = parse_lookahead(text); },
     [](const Config& config) {
       return config.gpu_lookahead >= GpuLookahead::AUTO && config.gpu_lookahead <= GpuLookahead::OFF;
     }},
    {"gpu_pinned_size", "a size of zero or more, in bytes or with a unit such as K, M or G",
     [](Config& config, const std::string& text) { config.gpu_pinned_size = parse_size(text); },
     [](const Config& /*config*/) { return true; }},
    {"record", "a path, such as run.debrief, or off",
     [](Config& config, const std::string& text) { config.record = parse_switchable(text, config.record); },
     [](const Config& /*config*/) { return true; }},
    {"record_counters", "a list of PAPI events, or off",
     [](Config& config, const std::string& text) {
       config.record_counters = parse_switchable(text, config.record_counters);
     },
     [](const Config& /*config*/) { return true; }},
    {"record_sample", "a whole number from 1 to 999999999",
     [](Config& config, const std::string& text) { config.record_sample = parse_count(text); },
     [](const Config& config) { return config.record_sample >= 1; }},
    {"record_append", "on or off",
     [](Config& config, const std::string& text) { config.record_append = parse_switch(text); },
     [](const Config& /*config*/) { return true; }},
    {"profile", "a list of groups, such as io+field",
     [](Config& config, const std::string& text) { config.profile = text; },
     [](const Config& config) { return !config.profile.starts_with('-'); }},
    {"meter", "on or off", [](Config& config, const std::string& text) { config.meter = parse_switch(text); },
     [](const Config& /*config*/) { return true; }},
    {"transport", "auto, none, tcp or mpi",
     [](Config& config, const std::string& text) { config.transport = parse_transport(text); },
     [](const Config& config) {
       return config.transport >= TransportKind::AUTO && config.transport <= TransportKind::MPI;
     }},
    {"peers", "a list of host:port", [](Config& config, const std::string& text) { config.peers = text; },
     [](const Config& /*config*/) { return true; }},
    {"node", "a whole number from 0 to 65534",
     [](Config& config, const std::string& text) { config.node = parse_count(text); },
     [](const Config& config) { return config.node >= 0 && config.node < limits::nodes; }},
    {"listen", "a host", [](Config& config, const std::string& text) { config.listen = text; },
     [](const Config& /*config*/) { return true; }},
    {"node_timeout", "a time of at least 10 ms, in seconds or with a unit (us, ms, s, min, h)",
     [](Config& config, const std::string& text) { config.node_timeout = parse_duration(text); },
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
