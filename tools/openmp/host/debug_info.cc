#include "host/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <boost/core/demangle.hpp>
#include <filesystem>
#include <utility>

namespace debrief::openmp {
namespace {

constexpr const char* own_program = "/proc/self/exe";

Dwfl* open_module(const Module& module) {
  // The usual search for separate debug information would also ask a server, if the environment named one.
  static constexpr Dwfl_Callbacks callbacks{nullptr, dwfl_build_id_find_debuginfo, nullptr, nullptr};
  Dwfl* const session = dwfl_begin(&callbacks);
  if (session == nullptr) return nullptr;
  const char* const path = module.path[0] != '\0' ? module.path : own_program;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file >= 0 && dwfl_report_elf(session, path, path, file, module.bias, true) == nullptr) close(file);
  dwfl_report_end(session, nullptr, nullptr);
  return session;
}

/// "ns::solve<int>(int) const" and "void ns::solve<int>(int)" both become "ns::solve".
std::string without_types(std::string text) {
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = text.find(unnamed)) != std::string::npos;) text.erase(at, unnamed.size());
  std::string name;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (depth == 0 && name.ends_with("operator")) return name + text.substr(i, text.find('(', i + 1) - i);
    const char letter = text[i];
    if (letter == '(' && depth == 0) break;
    if (letter == '{' && depth == 0 && name.ends_with("::"))
      return name.substr(0, name.size() - 2);  // A lambda.
    depth += letter == '<' ? 1 : 0;
    if (depth == 0) name += letter;
    if (depth == 0 && letter == ' ') name.clear();  // That was the type of the result.
    depth -= letter == '>' ? 1 : 0;
  }
  return name;
}

/// A compiler names an outlined body, or a clone, by adding a dot and more to the function's symbol. Older
/// clangs give it a name of their own, for which this returns nothing.
std::string function_of_symbol(const char* symbol) {
  std::string name = symbol != nullptr ? symbol : "";
  name = name.substr(0, name.find('.'));
  if (name.starts_with("__omp_") || name.starts_with("_omp_")) return {};
  if (name.starts_with("_Z")) return without_types(boost::core::demangle(name.c_str()));
  name = name.substr(0, name.find('<'));
  if (name == "MAIN__") return "the main program";
  constexpr std::string_view fortran_module = "_MOD_";
  if (const std::size_t at = name.find(fortran_module); name.starts_with("__") && at != std::string::npos)
    return name.substr(2, at - 2) + "::" + name.substr(at + fortran_module.size());
  return name;
}

/// Clang writes no index of addresses, so the units are searched one by one if that fails.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0) return unit;
  for (unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

/// A body's first instruction has several rows in the line table, and the first is that of the directive.
Dwarf_Line* first_line_at(Dwarf_Die* unit, Dwarf_Addr address) {
  Dwarf_Lines* lines = nullptr;
  std::size_t count = 0;
  if (dwarf_getsrclines(unit, &lines, &count) != 0) return nullptr;
  for (std::size_t i = 0; i < count; ++i) {
    Dwarf_Line* const line = dwarf_onesrcline(lines, i);
    Dwarf_Addr at = 0;
    bool is_end = false;
    if (dwarf_lineaddr(line, &at) == 0 && at == address && dwarf_lineendsequence(line, &is_end) == 0 &&
        !is_end)
      return line;
  }
  return dwarf_getsrc_die(unit, address);
}

/// libdw's own `dwarf_decl_file` takes file 0 for none, and in DWARF 5 that is the unit's main file.
const char* file_of(Dwarf_Die* function) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  const bool is_known =
      dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &number) == 0 &&
      dwarf_getsrcfiles(dwarf_diecu(function, &unit, nullptr, nullptr), &files, nullptr) == 0;
  return is_known ? dwarf_filesrc(files, number, nullptr, nullptr) : nullptr;
}

/// A compiler may give a path from the folder in which it ran. If that folder is relative too, as after
/// `-ffile-prefix-map`, the path may already begin with it.
std::string plain_path(Dwarf_Die* unit, const char* path) {
  Dwarf_Attribute attribute;
  const char* const folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  const bool is_absolute = folder != nullptr && folder[0] == '/';
  return (std::filesystem::path(is_absolute ? folder : "") / path).lexically_normal();
}

/// Whether the function is an outlined body or a lambda. `symbol` may be null.
bool is_part_of_another(std::string_view name, const char* symbol) {
  if (name.substr(0, name.find('<')).find('.') != std::string_view::npos || name.starts_with("__omp_"))
    return true;
  return name.starts_with("operator(") && (symbol == nullptr || std::string_view(symbol).starts_with("_ZZ"));
}

/// The function that begins last before that line. It is right where code has been inlined or outlined, as
/// the symbol at the address is not.
std::string function_around(Dwarf_Die* unit, const CodePlace& place) {
  struct Search {
    Dwarf_Die* unit;
    const CodePlace& place;
    int line = 0;
    const char* name = nullptr;
    const char* symbol = nullptr;
  } search{unit, place};
  const auto visit = [](Dwarf_Die* function, void* data) -> int {
    auto& own = *static_cast<Search*>(data);
    const char* const name = dwarf_diename(function);
    const char* const file = file_of(function);
    int line = 0;
    if (name == nullptr || file == nullptr || dwarf_decl_line(function, &line) != 0) return DWARF_CB_OK;
    Dwarf_Attribute attribute;
    const char* const symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    if (is_part_of_another(name, symbol) || line <= own.line || std::cmp_greater(line, own.place.line) ||
        own.place.file != plain_path(own.unit, file))
      return DWARF_CB_OK;
    own.line = line;
    own.name = name;
    own.symbol = symbol;
    return DWARF_CB_OK;
  };
  dwarf_getfuncs(unit, visit, &search, 0);
  return function_of_symbol(search.symbol != nullptr ? search.symbol : search.name);
}

void read_place(Dwfl_Module* module, Dwarf_Addr address, CodeRole role, CodePlace& place) {
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* const name = dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  if (offset < symbol.st_size) place.function = function_of_symbol(name);

  Dwarf_Addr bias = 0;
  Dwarf_Die* const unit = unit_at(module, address, bias);
  if (unit == nullptr) return;
  Dwarf_Line* const line =
      role == CodeRole::BODY ? first_line_at(unit, address - bias) : dwarf_getsrc_die(unit, address - bias);
  const char* const file = dwarf_linesrc(line, nullptr, nullptr);
  int number = 0;
  if (file == nullptr || dwarf_lineno(line, &number) != 0 || number <= 0) return;
  place.file = plain_path(unit, file);
  place.line = static_cast<std::uint32_t>(number);
  if (role == CodeRole::BODY && !place.function.empty()) return;
  if (std::string around = function_around(unit, place); !around.empty()) place.function = std::move(around);
}

}  // namespace

void DebugInfo::Close::operator()(Dwfl* session) const { dwfl_end(session); }

CodePlace DebugInfo::describe(const void* address, CodeRole role) {
  const Dwarf_Addr instruction = reinterpret_cast<std::uintptr_t>(address) - (role == CodeRole::CALL ? 1 : 0);
  const Module module = module_at(address);
  if (module.path == nullptr)
    return {.offset = address != nullptr ? fmt::format("{:#x}", instruction) : "unknown place"};
  std::error_code ignored;
  const std::filesystem::path path =
      module.path[0] != '\0' ? module.path : std::filesystem::read_symlink(own_program, ignored);
  CodePlace place{.offset = fmt::format("{}+{:#x}", path.filename().string(), instruction - module.bias)};
  auto& session = modules_[module.begin];
  if (!session) session.reset(open_module(module));
  if (Dwfl_Module* found = session ? dwfl_addrmodule(session.get(), instruction) : nullptr)
    read_place(found, instruction, role, place);
  return place;
}

}  // namespace debrief::openmp
