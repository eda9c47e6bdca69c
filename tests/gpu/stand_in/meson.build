# Stand-ins for NVIDIA's driver, CUPTI and the CUDA runtime; see stand_in.h. A program that links `cuda_stand_in` in
# place of the real runtime needs `stand_in_environment` to find the two libraries.

# Clang leaves a sanitizer's functions for the program to define.
stand_in_options = {'dependencies': [cuda_headers, threads], 'override_options': ['optimization=1', 'b_lundef=false']}
stand_in_driver = shared_library(
  'cuda',
  files('calls.cc', 'contexts.cc', 'device.cc', 'graphs.cc', 'memory.cc', 'streams.cc'),
  soversion: '1',
  kwargs: stand_in_options,
)

cupti_headers = cuda_root / 'include'
if not import('fs').exists(cupti_headers / 'cupti.h')
  cupti_headers = cuda_root / 'extras/CUPTI/include'
endif
callback_names = custom_target(
  input: ['callback_names.sed', cupti_headers / 'cupti_driver_cbid.h', cupti_headers / 'cupti_runtime_cbid.h'],
  output: 'callback_names.inc',
  command: ['sed', '-n', '-f', '@INPUT@'],
  capture: true,
)
cuda_version = cpp.get_define('CUDA_VERSION', prefix: '#include <cuda.h>', dependencies: cuda_headers).to_int()
stand_in_cupti = shared_library(
  'cupti',
  ['cupti.cc', callback_names],
  soversion: (cuda_version / 1000).to_string(),
  link_with: stand_in_driver,
  kwargs: stand_in_options,
)

cuda_stand_in = declare_dependency(
  link_with: [static_library('cuda-runtime', 'runtime.cc', 'twins.cc', kwargs: stand_in_options), stand_in_driver],
)
stand_in_environment = {'LD_LIBRARY_PATH': meson.current_build_dir(), 'CUDA_VISIBLE_DEVICES': '0,1'}
