#include "export/formats.h"

#include <algorithm>
#include <array>

#include "export/exporters.h"
#include "output/text.h"

namespace {

#if DEBRIEF_HAS_PERFETTO
constexpr auto perfetto_if_built = export_perfetto;
#else
constexpr auto perfetto_if_built = nullptr;
#endif

constexpr std::array format_table{
    ExportFormat{
        .name = "perfetto",
        .extension = ".pftrace",
        .write = perfetto_if_built,
        .needs_dependencies = true,
        .takes_window = true,
        .why_unavailable = "this debrief was built without protozero; Perfetto opens --format chrome too"},
    ExportFormat{.name = "chrome",
                 .extension = ".trace.json",
                 .write = export_chrome,
                 .needs_dependencies = true,
                 .takes_window = true},
    ExportFormat{.name = "csv",
                 .extension = ".csv",
                 .write = export_csv,
                 .needs_dependencies = true,
                 .takes_window = true,
                 .has_tables = true},
    ExportFormat{.name = "tau",
                 .extension = ".tau",
                 .write = export_tau_profile,
                 .needs_dependencies = false,
                 .takes_window = false},
    ExportFormat{.name = "tau-trace",
                 .extension = ".tau-trace",
                 .write = export_tau_trace,
                 .needs_dependencies = false,
                 .takes_window = true},
};

}  // namespace

std::span<const ExportFormat> export_formats() { return format_table; }

const ExportFormat& find_export_format(std::string_view name) {
  const auto* const format = std::ranges::find(format_table, name, &ExportFormat::name);
  if (format == format_table.end()) throw std::runtime_error("there is no format " + one_line(name));
  return *format;
}
