// Owning handles and error checks for OpenCL.
#pragma once

#include <debrief/opencl.h>

#include <memory>

namespace debrief::detail::cl {

template <auto Release>
struct Releaser {
  void operator()(auto handle) const { Release(handle); }
};
template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using Context = Owned<cl_context, clReleaseContext>;
using CommandQueue = Owned<cl_command_queue, clReleaseCommandQueue>;
using Event = Owned<cl_event, clReleaseEvent>;

/// Returns a message such as "`what` failed with CL_OUT_OF_RESOURCES (-5)".
std::string describe_failure(std::string_view what, cl_int code);

inline void check(cl_int code, std::string_view what) {
  if (code != CL_SUCCESS) throw DeviceError(describe_failure(what, code));
}

/// Reads a string property with `clGetDeviceInfo`, or another query of the same form.
template <class Query, class Handle>
std::string text_of(Query query, Handle handle, cl_uint name) {
  std::size_t bytes = 0;
  check(query(handle, name, 0, nullptr, &bytes), "asking OpenCL for a name");
  std::vector<char> text(bytes + 1);
  check(query(handle, name, bytes, text.data(), nullptr), "asking OpenCL for a name");
  return text.data();
}

}  // namespace debrief::detail::cl
