// The exporters. Each throws `std::runtime_error` if it cannot write its output.
#pragma once

#include "profile.h"

struct ExportJob {
  std::shared_ptr<const Profile> profile;
  Window window;       ///< Only the operations that reach into it are exported.
  std::string output;  ///< A file, or "-" for stdout. For TAU's formats, a directory.
  std::string table;   ///< For CSV: one of the analysis library's `table_names`.
};

void export_perfetto(const ExportJob& job);
void export_chrome(const ExportJob& job);
void export_csv(const ExportJob& job);
void export_tau_profile(const ExportJob& job);
void export_tau_trace(const ExportJob& job);
