// What the CSV tables share. They are as RFC 4180 has it.
#pragma once

#include "export/exporters.h"
#include "output/file.h"

/// Users' text in quotes, such that no spreadsheet takes it for a formula.
std::string text_cell(std::string_view text);

void write_operations_table(const ExportJob& job, OutputFile& out);
