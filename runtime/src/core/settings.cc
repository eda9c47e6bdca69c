#include "core/settings.h"

#include <debrief/profiling/detail/text.h>
#include <debrief/profiling/errors.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "core/cpu.h"
#include "core/log.h"

namespace debrief::detail {
namespace {

constexpr std::string_view flag_prefix = "--debrief-";
constexpr std::string_view variable_prefix = "DEBRIEF_";
constexpr std::array<std::string_view, 3> read_elsewhere{"DEBRIEF_PAPI_EVENTS", "DEBRIEF_SECRET",
                                                         "DEBRIEF_LISTENING_SOCKET"};

/// Throws `CLI::ParseError`.
template <class T>
T parse(const std::string& text, const CLI::Validator& transform = {}) {
  T value{};
  CLI::App parser;
  parser.set_help_flag();
  parser.add_option("value", value)->required()->transform(transform);
  parser.parse(std::vector<std::string>{text, "--"});  // CLI11 takes them last first.
  return value;
}

// Read as a real number, because CLI11 takes an integer's leading zero to mean octal.
int parse_count(const std::string& text) {
  const auto count = parse<double>(text);
  return count == std::floor(count) && std::abs(count) < 1e9 ? static_cast<int>(count) : -1;
}

std::size_t parse_size(const std::string& text) { return parse<std::size_t>(text, CLI::AsSizeValue(false)); }

Duration parse_duration(const std::string& text) {
  const std::map<std::string, double> units{{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}};
  const auto seconds = parse<double>(text, CLI::AsNumberWithUnit(units));
  return Duration(std::abs(seconds) < 1e9 ? std::llround(seconds * 1e9) : -1);
}

// CLI11 would take any number, and so swallow the argument after a flag that was given no value.
bool parse_switch(const std::string& text) {
  return parse<bool>(text,
                     CLI::IsMember({"on", "off", "true", "false", "yes", "no", "1", "0"}, CLI::ignore_case));
}

BudgetPolicy parse_policy(const std::string& text) {
  const auto name = parse<std::string>(text, CLI::IsMember({"pause", "drop"}, CLI::ignore_case));
  return name == "drop" ? BudgetPolicy::DROP : BudgetPolicy::PAUSE;
}

GpuApi parse_gpu_api(const std::string& text) {
  const auto name = parse<std::string>(text, CLI::IsMember({"any", "cuda", "opencl"}, CLI::ignore_case));
  if (name == "any") return GpuApi::ANY;
  return name == "cuda" ? GpuApi::CUDA : GpuApi::OPENCL;
}

TransportKind parse_transport(const std::string& text) {
  const std::map<std::string, TransportKind> kinds{{"auto", TransportKind::AUTO},
                                                   {"none", TransportKind::NONE},
                                                   {"tcp", TransportKind::TCP},
                                                   {"mpi", TransportKind::MPI}};
  return kinds.at(parse<std::string>(text, CLI::IsMember(kinds, CLI::ignore_case)));
}

bool is_count(int count, int least) { return count >= least && count <= limits::processors_per_kind; }

struct Setting {
  std::string_view name;  // As in `Config`.
  std::string_view expected;
  void (*assign)(Config&, const std::string&);
  bool (*is_valid)(const Config&);
};

constexpr std::array<Setting, 24> settings{{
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
    {"stack_size", "a size from 64 KiB to 1 GiB, as a whole number with a unit such as K, M or G",
     [](Config& config, const std::string& text) { config.stack_size = parse_size(text); },
     [](const Config& config) {
       return config.stack_size >= 1ULL << 16U && config.stack_size <= 1ULL << 30U;
     }},
    {"memory_size", "a positive multiple of 32 bytes, as a whole number with a unit such as K, M or G",
     [](Config& config, const std::string& text) { config.memory_size = parse_size(text); },
     [](const Config& config) { return config.memory_size > 0 && config.memory_size % 32 == 0; }},
    {"response_budget", "a size from 4 KiB to 1 TiB, as a whole number with a unit such as K, M or G",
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
    {"gpu_memory_size", "a positive multiple of 32 bytes, as a whole number with a unit such as K, M or G",
     [](Config& config, const std::string& text) { config.gpu_memory_size = parse_size(text); },
     [](const Config& config) { return config.gpu_memory_size > 0 && config.gpu_memory_size % 32 == 0; }},
    {"cupti", "on or off", [](Config& config, const std::string& text) { config.cupti = parse_switch(text); },
     [](const Config& /*config*/) { return true; }},
    {"record", "a path", [](Config& config, const std::string& text) { config.record = text; },
     [](const Config& /*config*/) { return true; }},
    {"record_counters", "a list of PAPI events",
     [](Config& config, const std::string& text) { config.record_counters = text; },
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
  const std::string trimmed = CLI::detail::trim_copy(std::string(text));
  bool parsed = !trimmed.empty() && !trimmed.starts_with("--");  // That is the next flag.
  try {
    setting.assign(config, trimmed);
  } catch (const CLI::ParseError&) {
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
    if (value.empty() || std::ranges::count(read_elsewhere, name) != 0) continue;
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
    const bool is_tau_flag = CLI::detail::to_lower(std::string(flag)) == "--profile";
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
