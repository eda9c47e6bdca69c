tbb = dependency('tbb', include_type: 'system', required: get_option('benchmarks'))
starpu = dependency('starpu-1.4', 'starpu-1.3', include_type: 'system', required: get_option('benchmarks'))
if tbb.found() and starpu.found()
  executable(
    'debrief-bench',
    'bench/data_workloads.cc',
    'bench/main.cc',
    'bench/peers.cc',
    'bench/task_workloads.cc',
    dependencies: [debrief, cli11, fmt, starpu, tbb],
  )
endif
