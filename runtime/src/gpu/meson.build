gpu_sources = files('gpus.cc', 'local_rank.cc', 'polling.cc', 'regions.cc', 'times.cc', 'trace.cc', 'work.cc')
gpu_dependencies = []
gpu_libraries = []

# Not by CMake, which would mix the system's headers into a conda environment.
opencl = dependency('OpenCL', method: 'pkg-config', include_type: 'system', required: get_option('opencl'))
if opencl.found()
  gpu_sources += files('opencl/device.cc', 'opencl/errors.cc', 'opencl/queue.cc')
  gpu_dependencies += declare_dependency(compile_args: '-DDEBRIEF_HAS_OPENCL', dependencies: opencl)
  gpu_libraries += opencl.partial_dependency(link_args: true)
endif

# The library needs only the toolkit's headers. The driver and CUPTI are loaded at run time.
nvcc = find_program('nvcc', required: get_option('cuda'))
has_cuda = false
if nvcc.found()
  fs = import('fs')
  # The nvcc on the PATH is often a script that starts the real one, so only nvcc itself knows where the toolkit is.
  cuda_root = ''
  foreach line : run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: false).stderr().split('\n')
    if line.startswith('#$ _HERE_=')
      cuda_root = fs.parent(line.split('_HERE_=')[1])
    endif
  endforeach
  cuda_flags = []
  foreach folder : [cuda_root / 'include', cuda_root / 'extras/CUPTI/include']
    if folder != '/usr/include' and fs.is_dir(folder)
      cuda_flags += '-isystem' + folder
    endif
  endforeach
  has_cuda = cpp.has_header_symbol('cupti.h', 'CUpti_ActivityKernel9', args: cuda_flags, required: get_option('cuda'))
endif
if has_cuda
  cuda_headers = declare_dependency(compile_args: cuda_flags)
  gpu_sources += files(
    'cuda/call_table.cc',
    'cuda/call_watch.cc',
    'cuda/cupti.cc',
    'cuda/device.cc',
    'cuda/driver.cc',
    'cuda/queue.cc',
    'cuda/records.cc',
  )
  gpu_dependencies += declare_dependency(
    compile_args: ['-DDEBRIEF_HAS_CUDA', f'-DDEBRIEF_CUDA_ROOT="@cuda_root@"'],
    dependencies: cuda_headers,
  )
endif
