#include <fmt/format.h>

#include "gpu/opencl/handles.h"
// This must follow handles.h, which chooses the OpenCL version.
#include <CL/cl_ext.h>

namespace debrief::detail::cl {
namespace {

// OpenCL has no call that names an error code.
std::string_view name_of(cl_int code) {
#define DEBRIEF_NAME(name) \
  case name:               \
    return #name;
  switch (code) {
    DEBRIEF_NAME(CL_DEVICE_NOT_FOUND)
    DEBRIEF_NAME(CL_DEVICE_NOT_AVAILABLE)
    DEBRIEF_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    DEBRIEF_NAME(CL_OUT_OF_RESOURCES)
    DEBRIEF_NAME(CL_OUT_OF_HOST_MEMORY)
    DEBRIEF_NAME(CL_PROFILING_INFO_NOT_AVAILABLE)
    DEBRIEF_NAME(CL_MEM_COPY_OVERLAP)
    DEBRIEF_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET)
    DEBRIEF_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    DEBRIEF_NAME(CL_INVALID_VALUE)
    DEBRIEF_NAME(CL_INVALID_DEVICE)
    DEBRIEF_NAME(CL_INVALID_CONTEXT)
    DEBRIEF_NAME(CL_INVALID_QUEUE_PROPERTIES)
    DEBRIEF_NAME(CL_INVALID_COMMAND_QUEUE)
    DEBRIEF_NAME(CL_INVALID_MEM_OBJECT)
    DEBRIEF_NAME(CL_INVALID_PROGRAM_EXECUTABLE)
    DEBRIEF_NAME(CL_INVALID_KERNEL)
    DEBRIEF_NAME(CL_INVALID_KERNEL_ARGS)
    DEBRIEF_NAME(CL_INVALID_WORK_DIMENSION)
    DEBRIEF_NAME(CL_INVALID_WORK_GROUP_SIZE)
    DEBRIEF_NAME(CL_INVALID_WORK_ITEM_SIZE)
    DEBRIEF_NAME(CL_INVALID_GLOBAL_OFFSET)
    DEBRIEF_NAME(CL_INVALID_EVENT_WAIT_LIST)
    DEBRIEF_NAME(CL_INVALID_EVENT)
    DEBRIEF_NAME(CL_INVALID_OPERATION)
    DEBRIEF_NAME(CL_INVALID_BUFFER_SIZE)
    DEBRIEF_NAME(CL_INVALID_GLOBAL_WORK_SIZE)
    DEBRIEF_NAME(CL_PLATFORM_NOT_FOUND_KHR)
    default:
      return "an error";
  }
#undef DEBRIEF_NAME
}

}  // namespace

std::string describe_failure(std::string_view what, cl_int code) {
  return fmt::format("{} failed with {} ({})", what, name_of(code), code);
}

}  // namespace debrief::detail::cl
