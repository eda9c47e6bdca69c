# Defines debrief::debrief, debrief::profiling, debrief::analysis, debrief::transport, debrief::realm and, if it was
# built, debrief::openmp, from the pkg-config files.
include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)

function(debrief_import target module)
  if(TARGET debrief::${target})
    return()
  endif()
  set(own_path "$ENV{PKG_CONFIG_PATH}")
  # Without "..", since some builds of pkg-config take the prefix from this path's text.
  get_filename_component(folder "${CMAKE_CURRENT_LIST_DIR}/../../pkgconfig" ABSOLUTE)
  set(ENV{PKG_CONFIG_PATH} "${folder}:${own_path}")
  pkg_check_modules(debrief_${target} REQUIRED QUIET ${module})
  pkg_get_variable(stack_probes ${module} stack_probes)
  set(ENV{PKG_CONFIG_PATH} "${own_path}")
  add_library(debrief::${target} INTERFACE IMPORTED)
  # As one word, which CMake cannot split up, and which it leaves out when it links device code.
  string(REPLACE "-Xlinker;" "-Wl," linker_flags "${debrief_${target}_LDFLAGS_OTHER}")
  # Not IMPORTED_TARGET, which would put the libraries that are given by path before ours.
  target_link_libraries(debrief::${target} INTERFACE ${debrief_${target}_LINK_LIBRARIES} ${linker_flags})
  target_include_directories(debrief::${target} INTERFACE ${debrief_${target}_INCLUDE_DIRS})
  foreach(flag IN LISTS debrief_${target}_CFLAGS_OTHER stack_probes)
    if(flag MATCHES "^-(f|pthread$)")
      set(flag "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>${flag}")  # nvcc passes on only what it is told to.
    endif()
    target_compile_options(debrief::${target} INTERFACE "${flag}")
  endforeach()
  target_compile_features(debrief::${target} INTERFACE cxx_std_20)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # It does not know that nvcc has C++20.
    target_compile_options(debrief::${target} INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
  else()
    target_compile_features(debrief::${target} INTERFACE cuda_std_20)
  endif()
endfunction()

debrief_import(debrief debrief)
debrief_import(profiling debrief-profiling)
debrief_import(analysis debrief-analysis)
debrief_import(transport debrief-transport)
debrief_import(realm debrief-realm)
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/../../pkgconfig/debrief-openmp.pc")
  debrief_import(openmp debrief-openmp)
endif()
