// The table of the formats that `debrief export` writes. The choices of `--format`, the default output and
// the call of the exporter all come from it, so a new format needs one row and nothing else.
#pragma once

#include <span>
#include <string_view>

struct ExportJob;

struct ExportFormat {
  std::string_view name;
  /// Without `--output`, it takes the place of the recording's own extension.
  std::string_view extension;
  /// Null if this build cannot write the format.
  void (*write)(const ExportJob& job);
  bool needs_dependencies;
  /// Whether it can be of a part of the run, as `--from` and `--to` ask.
  bool takes_window;
  bool has_tables = false;  ///< Whether it takes `--table`.
  std::string_view why_unavailable{};
};

std::span<const ExportFormat> export_formats();
/// Throws `std::runtime_error` if there is none of that name.
const ExportFormat& find_export_format(std::string_view name);
