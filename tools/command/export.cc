// `debrief export`.
#include <fmt/format.h>

#include <filesystem>

#include "commands.h"
#include "export/exporters.h"
#include "export/formats.h"
#include "output/text.h"

int export_recording(const ExportOptions& options) {
  const ExportFormat& format = find_export_format(options.format);
  if (format.write == nullptr) throw std::runtime_error(std::string(format.why_unavailable));
  const std::string table = options.table != ExportOptions().table ? "." + options.table : "";
  const std::string output = options.output.value_or(
      std::filesystem::path(options.file).replace_extension(table + std::string(format.extension)));

  const std::shared_ptr<const Profile> profile =
      read_profile(options.file, {.with_dependencies = format.needs_dependencies});
  for (const Warning& warning : warnings_about(*profile)) say(warning.text);
  const Window window{options.from.count(), options.to.count()};
  if (window.from > std::min(window.to, profile->end)) {
    say(fmt::format("--from is past --to, or past the end of the run at {}",
                    duration_text(Duration(profile->end))));
    return EXIT_USAGE;
  }
  if (profile->clock_error.count() != 0)
    say(fmt::format("times on different nodes may be off by {}", duration_text(profile->clock_error)));
  format.write({profile, window, output, options.table});
  if (!options.output) say("wrote " + one_line(output));
  return profile->is_damaged ? EXIT_DAMAGED : 0;
}
