// What may be done with fields and values whose type is known.
#pragma once

#include <debrief/runtime/layout.h>

#include <optional>
#include <string>

namespace debrief::detail {

/// `type` if it is one and its values have that size, and otherwise none. Check what a client or a node says
/// with this, before any of the others.
NumberType fitting_type(NumberType type, std::size_t bytes);
inline NumberType type_of(const Field& field) { return fitting_type(field.type, field.size); }

std::string_view name_of(NumberType type);
bool is_floating(NumberType type);
/// Whether the bytes of one may be taken for the other: either is none, they are the same, or they are
/// integers of one size.
bool are_alike(NumberType one, NumberType other);

/// `value` as a `to`, if that holds it exactly. Between integers of one size the bits are kept. Neither type
/// is none.
std::optional<ByteArray> convert_exactly(ByteSpan value, NumberType from, NumberType to);
std::string print_number(ByteSpan value, NumberType type);

}  // namespace debrief::detail
