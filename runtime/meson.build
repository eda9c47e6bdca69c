boost = dependency('boost', modules: ['context', 'stacktrace_backtrace'], include_type: 'system', required: false)
if not boost.found()
  # As on conda-forge. It is much slower, since it runs a program for each frame.
  boost = dependency('boost', modules: ['context', 'stacktrace_addr2line'], include_type: 'system')
endif

dl = dependency('dl')
subdir('src/gpu')

messages = custom_target(
  'messages',
  input: 'schema/messages.capnp',
  output: ['messages.capnp.h', 'messages.capnp.c++'],
  command: compile_schema + ['--src-prefix=@CURRENT_SOURCE_DIR@/schema', '@INPUT@'],
)

# A task's frame that is larger than the guard below its stack must not step over it.
stack_probes = cpp.get_supported_arguments('-fstack-clash-protection')

runtime_include = include_directories('include')
runtime_options = {
  'include_directories': [runtime_include, include_directories('src')],
  'cpp_args': '-DBOOST_STACKTRACE_LINK',
  'dependencies': [profiling, transport, boost, capnp, dl, fmt, threads, gpu_dependencies],
}
# It defines a symbol that other files declare with another type, so it cannot be compiled with them.
throw_watch = static_library('throw-watch', 'src/operations/throw_watch.cc', kwargs: runtime_options)
runtime_library = library(
  'debrief',
  'src/barriers/barrier.cc',
  'src/barriers/barriers.cc',
  'src/cluster/calls.cc',
  'src/cluster/census.cc',
  'src/cluster/clock_sync.cc',
  'src/cluster/cluster.cc',
  'src/cluster/deliveries.cc',
  'src/cluster/envoy.cc',
  'src/cluster/gathering.cc',
  'src/cluster/guests.cc',
  'src/cluster/handles.cc',
  'src/cluster/held.cc',
  'src/cluster/job_meter.cc',
  'src/cluster/job_standstill.cc',
  'src/cluster/links.cc',
  'src/cluster/loans.cc',
  'src/cluster/machine.cc',
  'src/cluster/membership.cc',
  'src/cluster/mirrors.cc',
  'src/cluster/pins.cc',
  'src/cluster/remote_sources.cc',
  'src/cluster/serve.cc',
  'src/cluster/turnstile.cc',
  'src/cluster/wire.cc',
  'src/core/activity.cc',
  'src/core/affinity.cc',
  'src/core/cpu.cc',
  'src/core/log.cc',
  'src/core/mapping.cc',
  'src/core/node.cc',
  'src/core/process_end.cc',
  'src/core/settings.cc',
  'src/core/shutdown.cc',
  'src/core/stack.cc',
  'src/core/thread_state.cc',
  'src/delivery/budget.cc',
  'src/delivery/callbacks.cc',
  'src/delivery/chunk.cc',
  'src/delivery/courier.cc',
  'src/delivery/delivery.cc',
  'src/delivery/overflow.cc',
  'src/delivery/recording.cc',
  'src/delivery/symbolizer.cc',
  'src/delivery/symbols.cc',
  'src/events/event.cc',
  'src/events/event_table.cc',
  'src/events/join.cc',
  'src/events/poison_set.cc',
  gpu_sources,
  'src/memory/allocator.cc',
  'src/memory/circular_promises.cc',
  'src/memory/holes.cc',
  'src/memory/instance.cc',
  'src/memory/instance_report.cc',
  'src/memory/memories.cc',
  'src/memory/numbers.cc',
  'src/memory/placement.cc',
  'src/memory/plan_search.cc',
  'src/operations/faults.cc',
  'src/operations/launch.cc',
  'src/operations/operation.cc',
  'src/operations/record.cc',
  'src/operations/stack_overflow.cc',
  'src/operations/standing_requests.cc',
  'src/operations/task.cc',
  'src/operations/task_registry.cc',
  'src/operations/wait.cc',
  'src/runtime.cc',
  'src/scheduler/blocked_tasks.cc',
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
  'src/watchdog/process_threads.cc',
  'src/watchdog/remedies.cc',
  'src/watchdog/standstill.cc',
  'src/watchdog/wait_graph.cc',
  'src/watchdog/watchdog.cc',
  messages,
  objects: throw_watch.extract_all_objects(recursive: false),
  kwargs: runtime_options,
  install: true,
)
debrief = declare_dependency(
  link_with: runtime_library,
  include_directories: runtime_include,
  compile_args: stack_probes,
  dependencies: [profiling, transport, threads, opencl],
)
meson.override_dependency('debrief', debrief)

install_subdir('include/debrief', install_dir: get_option('includedir'))
pkgconfig.generate(
  name: 'debrief',
  description: 'A task runtime built around request/response profiling',
  requires: ['debrief-profiling', 'debrief-transport'],
  libraries: ['-L${libdir}', '-ldebrief', boost.partial_dependency(link_args: true), dl, threads, gpu_libraries],
  extra_cflags: stack_probes,
)

subdir('realm')
