subdir('openmp')
subdir('command')
subcommands = declare_dependency(
  link_with: static_library(
    'subcommands',
    command_sources,
    page_sources,
    include_directories: 'command',
    override_options: client_options,
    cpp_args: [
      '-DDEBRIEF_HAS_OPENMP=@0@'.format(has_openmp.to_int()),
      '-DDEBRIEF_HAS_PERFETTO=@0@'.format(has_protozero.to_int()),
    ],
    dependencies: [analysis, debrief, openmp_hooks, boost_headers, cli11, fmt, json, sodium, zlib],
  ),
  include_directories: 'command',
  dependencies: [analysis, debrief, cli11, fmt, json],
)
command = executable(
  'debrief',
  'command/main.cc',
  override_options: client_options,
  dependencies: subcommands,
  install: true,
  install_rpath: program_rpath,
)

meson.override_find_program('debrief', command)

if benchmarks.allowed()
  executable('debrief-model-errors', 'bench/model_errors.cc', dependencies: [profiling, fmt])
  executable('debrief-prediction-errors', 'bench/prediction_errors.cc', dependencies: [analysis, debrief, fmt], override_options: ['optimization=1'])
endif

benchmark_programs = []
if benchmarks.allowed() and has_openmp and gomp.found()
  benchmark_programs += executable('debrief-bench-gomp', 'bench/openmp_tasks.cc', dependencies: gomp)
  if has_clang_openmp
    benchmark_programs += executable('debrief-bench-omp', with_clang.process('bench/openmp_tasks.cc'), link_language: 'cpp', dependencies: llvm_openmp)
  endif
endif

# The GPU benchmarks need none of the peers below, so that they can be carried to a machine with a GPU.
gpu_benchmarks = []
if benchmarks.allowed() and (opencl.found() or has_cuda)
  gpu_bench_driver = declare_dependency(
    link_with: static_library(
      'gpu-bench',
      'bench/gpu/main.cc',
      'bench/gpu/measures.cc',
      include_directories: 'bench',
      dependencies: [debrief, arguments, fmt],
    ),
    dependencies: [debrief, arguments, fmt],
  )
  if opencl.found()
    gpu_benchmarks += executable('debrief-bench-opencl', 'bench/gpu/opencl.cc', dependencies: gpu_bench_driver)
  endif
  if has_cuda
    bench_kernels = custom_target(
      input: 'bench/gpu/kernels.cu',
      output: 'bench_kernels.o',
      depend_files: 'bench/gpu/kernels.h',
      command: [nvcc, '-arch=all-major', '-Xcompiler=-fPIC', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    )
    bench_cudart = cpp.find_library('cudart_static', dirs: [cuda_root / 'lib64', cuda_root / 'lib'])
    gpu_benchmarks += executable(
      'debrief-bench-cuda',
      'bench/gpu/cuda.cc',
      bench_kernels,
      dependencies: [gpu_bench_driver, cuda_headers, bench_cudart, dl],
    )
  endif
endif

bench_tbb = dependency('tbb', include_type: 'system', required: benchmarks)
starpu = dependency('starpu-1.4', 'starpu-1.3', include_type: 'system', required: benchmarks)
benchmarks.require(papi.found(), error_message: 'it needs PAPI')
if bench_tbb.found() and starpu.found() and papi.found()
  floor_schema = custom_target(
    input: 'bench/floor.capnp',
    output: ['floor.capnp.h', 'floor.capnp.c++'],
    command: compile_schema + ['--src-prefix=@CURRENT_SOURCE_DIR@/bench', '@INPUT@'],
  )
  benchmark_programs += executable(
    'debrief-bench',
    'bench/bare_transport.cc',
    'bench/counter_workload.cc',
    'bench/data_workloads.cc',
    'bench/embedded_workloads.cc',
    'bench/main.cc',
    'bench/model_workloads.cc',
    'bench/node_workloads.cc',
    'bench/openmp_workloads.cc',
    'bench/peers.cc',
    'bench/recording_workloads.cc',
    'bench/region_workloads.cc',
    'bench/stencil_workload.cc',
    'bench/task_workloads.cc',
    # Apart, since Realm's names are the same as ours, and only the floor needs Cap'n Proto's headers.
    link_with: [
      static_library('realm-workload', 'bench/realm_workload.cc', dependencies: [realm, fmt]),
      static_library('floor', 'bench/floor.cc', floor_schema, dependencies: [capnp, threads]),
    ],
    cpp_args: ['-DDEBRIEF_HAS_MPI=@0@'.format(mpi.found()), '-DDEBRIEF_PYTHON="@0@"'.format(has_python ? python.full_path() : '')],
    dependencies: [realm, arguments, boost_headers, fmt, papi, starpu, bench_tbb],
  )
  alias_target('benchmarks', benchmark_programs)
endif
