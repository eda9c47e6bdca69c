#pragma once

#include <pybind11/pybind11.h>

/// A dictionary with the keys of `debrief dump`. Throws `DecodeError`.
pybind11::object decode_response(const pybind11::bytes& bytes);
