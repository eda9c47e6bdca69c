boost = dependency('boost', modules: ['context', 'stacktrace_backtrace'], include_type: 'system')

subdir('src/gpu')

runtime_include = include_directories('include')
runtime_library = library(
  'debrief',
  'src/barriers/barrier.cc',
  'src/barriers/barriers.cc',
  'src/core/activity.cc',
  'src/core/cpu.cc',
  'src/core/log.cc',
  'src/core/mapping.cc',
  'src/core/node.cc',
  'src/core/settings.cc',
  'src/core/shutdown.cc',
  'src/core/thread_state.cc',
  'src/delivery/budget.cc',
  'src/delivery/callbacks.cc',
  'src/delivery/chunk.cc',
  'src/delivery/courier.cc',
  'src/delivery/symbolizer.cc',
  'src/events/event.cc',
  'src/events/event_table.cc',
  'src/events/join.cc',
  'src/events/poison_set.cc',
  gpu_sources,
  'src/memory/allocator.cc',
  'src/memory/holes.cc',
  'src/memory/instance.cc',
  'src/memory/instance_report.cc',
  'src/memory/memories.cc',
  'src/memory/placement.cc',
  'src/operations/faults.cc',
  'src/operations/launch.cc',
  'src/operations/operation.cc',
  'src/operations/record.cc',
  'src/operations/standing_requests.cc',
  'src/operations/task.cc',
  'src/operations/task_registry.cc',
  'src/operations/throw_watch.cc',
  'src/operations/wait.cc',
  'src/runtime.cc',
  'src/scheduler/fiber.cc',
  'src/scheduler/fiber_pool.cc',
  'src/scheduler/group.cc',
  'src/scheduler/processors.cc',
  'src/scheduler/worker.cc',
  'src/subgraphs/instantiation.cc',
  'src/subgraphs/plan.cc',
  'src/transfers/kernels.cc',
  'src/transfers/mover.cc',
  'src/transfers/reductions.cc',
  'src/transfers/route.cc',
  'src/transfers/transfer.cc',
  'src/transfers/transfer_operation.cc',
  include_directories: [runtime_include, include_directories('src')],
  cpp_args: '-DBOOST_STACKTRACE_LINK',
  dependencies: [profiling, boost, cli11, fmt, threads, gpu_dependencies],
  install: true,
)
debrief = declare_dependency(
  link_with: runtime_library,
  include_directories: runtime_include,
  dependencies: [profiling, threads, opencl],
)
meson.override_dependency('debrief', debrief)

install_subdir('include/debrief', install_dir: get_option('includedir'))
# Spelled out, as the library's own list would give clients the compile flags of its private dependencies.
pkgconfig.generate(
  name: 'debrief',
  description: 'A task runtime built around request/response profiling',
  requires: profiling_library,
  libraries: ['-L${libdir}', '-ldebrief', boost.partial_dependency(link_args: true), threads, gpu_libraries],
)

subdir('realm')
