boost_modules = ['context', 'stacktrace_backtrace']
boost = dependency('boost', modules: boost_modules, include_type: 'system', required: false)
stacktrace_args = ['-DBOOST_STACKTRACE_LINK']
if not boost.found()
  # As on conda-forge. It is much slower, since it runs a program for each frame.
  boost_modules = ['context', 'stacktrace_addr2line']
  boost = dependency('boost', modules: boost_modules, include_type: 'system')
  stacktrace_args += '-DDEBRIEF_USES_ADDR2LINE'
endif

stacktrace = declare_dependency(compile_args: stacktrace_args, dependencies: boost)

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
# For pkg-config it is a variable and not a flag, since no spelling of it suits both nvcc and the other compilers.
stack_probe_variables = stack_probes.length() > 0 ? {'stack_probes': stack_probes[0]} : {}

runtime_include = include_directories('include')
runtime_options = {
  'include_directories': [runtime_include, include_directories('src')],
  'dependencies': [profiling, transport, stacktrace, capnp, dl, fmt, threads, gpu_dependencies],
}
# It defines a symbol that other files declare with another type, so it cannot be compiled with them.
throw_watch = static_library('throw-watch', 'src/operations/throw_watch.cc', kwargs: runtime_options + library_code_options)
subdir('src')
runtime_library = library(
  'debrief',
  runtime_sources,
  messages,
  objects: throw_watch.extract_all_objects(recursive: false),
  kwargs: runtime_options + library_options,
)
installed_libraries += runtime_library
debrief = declare_dependency(
  link_with: runtime_library,
  include_directories: runtime_include,
  compile_args: stack_probes,
  dependencies: [profiling, transport, threads, opencl],
)
meson.override_dependency('debrief', debrief)

install_subdir('include/debrief', install_dir: get_option('includedir'))
if has_static_libraries
  # Boost goes by name, since Meson would give paths that end in a version, which nvcc refuses.
  boost_root = meson.get_external_property('boost_root', '')
  boost_folder = meson.get_external_property('boost_librarydir', boost_root == '' ? '' : boost_root / 'lib')
  runtime_needs = boost_folder == '' ? [] : ['-L' + boost_folder]
  foreach module : boost_modules
    runtime_needs += '-lboost_' + module
  endforeach
  runtime_needs += [dl, gpu_libraries]
elif opencl.found()
  # A client of <debrief/opencl.h> calls OpenCL itself. Any other client does not come to depend on it.
  configure_file(
    input: 'opencl-for-debrief.ld.in',
    output: 'libopencl-for-debrief.so',
    configuration: {'LOADER': opencl.get_variable(pkgconfig: 'libdir', default_value: '') / 'libOpenCL.so'},
    install_dir: get_option('libdir'),
  )
  runtime_needs = '-lopencl-for-debrief'
else
  runtime_needs = []
endif
pkgconfig.generate(
  name: 'debrief',
  description: 'A task runtime built around request/response profiling',
  requires: ['debrief-profiling', 'debrief-transport'],
  requires_private: opencl.found() ? opencl : [],
  libraries: [library_search_flags, '-ldebrief', thread_flags, runtime_needs],
  variables: stack_probe_variables,
)

subdir('realm')
