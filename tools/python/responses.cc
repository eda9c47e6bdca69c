#include "responses.h"

#include <debrief/analysis/text.h>

#include "common/response_json.h"

namespace py = pybind11;

namespace {

using response_json::Json;

/// Python has integers of any size, and a type for bytes.
struct NativeFormat {
  static Json id(std::uint64_t value) { return value; }
  static Json bytes(debrief::ByteSpan bytes) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
    return Json::binary(std::vector<std::uint8_t>(first, first + bytes.size()));
  }
};

py::object to_python(const Json& json) {
  if (json.is_object()) {
    py::dict members;
    for (const auto& member : json.items()) members[py::str(member.key())] = to_python(member.value());
    return members;
  }
  if (json.is_array()) {
    py::list elements;
    for (const Json& element : json) elements.append(to_python(element));
    return elements;
  }
  if (json.is_binary())
    return py::bytes(reinterpret_cast<const char*>(json.get_binary().data()), json.get_binary().size());
  if (json.is_string()) return py::str(debrief::analysis::valid_utf8(json.get<std::string>()));
  if (json.is_boolean()) return py::bool_(json.get<bool>());
  if (json.is_number_unsigned()) return py::int_(json.get<std::uint64_t>());
  if (json.is_number_integer()) return py::int_(json.get<std::int64_t>());
  if (json.is_number_float()) return py::float_(json.get<double>());
  return py::none();
}

}  // namespace

py::object decode_response(const py::bytes& bytes) {
  const auto view = static_cast<std::string_view>(bytes);
  const debrief::ProfilingResponse response(view.data(), view.size());
  Json json{{"node", response.node()}, {"clock_error", response.clock_error().count()}};
  response_json::Converter<NativeFormat>::add_contents(response, json);
  return to_python(json);
}
