// The analysis library's tables as arrays. It needs only the buffer protocol of NumPy, so that one build
// works with all of NumPy's releases.
#pragma once

#include <debrief/analysis/tables.h>
#include <pybind11/pybind11.h>

/// For each column, the tuple that `_core.pyi` calls `RawColumn`. Other Python threads run meanwhile.
pybind11::list raw_columns(const debrief::analysis::DataTable& table);
