// Checks and conversions for fields and values that declare a numeric type.
#pragma once

#include <debrief/runtime/layout.h>

#include <optional>
#include <string>

namespace debrief::detail {

/// Returns `type` if it is valid and its values have `bytes` bytes, and otherwise `NONE`. Pass a type from a
/// client or another node through this before any other function here.
NumberType fitting_type(NumberType type, std::size_t bytes);
inline NumberType type_of(const Field& field) { return fitting_type(field.type, field.size); }

std::string_view name_of(NumberType type);
bool is_floating(NumberType type);
/// Whether values may be copied between the types as bytes: either type is `NONE`, they are the same, or they
/// are integers of one size.
bool are_alike(NumberType one, NumberType other);

/// Converts `value` to the type `to`, or returns nothing if that cannot hold it exactly. Between integers of
/// one size the bits are kept. Neither type may be `NONE`.
std::optional<ByteArray> convert_exactly(ByteSpan value, NumberType from, NumberType to);
std::string print_number(ByteSpan value, NumberType type);

}  // namespace debrief::detail
