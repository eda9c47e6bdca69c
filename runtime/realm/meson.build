realm_include = include_directories('include')
realm_library = library(
  'debrief-realm',
  'src/cmdline.cc',
  'src/data.cc',
  'src/events.cc',
  'src/flags.cc',
  'src/logging.cc',
  'src/processor.cc',
  'src/profiling.cc',
  'src/program.cc',
  'src/runtime.cc',
  'src/subscribers.cc',
  'src/task_table.cc',
  include_directories: realm_include,
  dependencies: [debrief, stacktrace, fmt],
  kwargs: library_options,
)
installed_libraries += realm_library
realm_defines = papi.found() ? ['-DREALM_USE_PAPI'] : []
realm = declare_dependency(
  link_with: realm_library,
  include_directories: realm_include,
  compile_args: realm_defines,
  dependencies: debrief,
)
meson.override_dependency('debrief-realm', realm)

# In a folder of their own, so that they never stand in for those of an installed Realm unasked.
install_subdir('include', install_dir: get_option('includedir') / 'debrief-realm', strip_directory: true)
pkgconfig.generate(
  name: 'debrief-realm',
  description: 'The profiling part of Realm\'s client API, over Debrief',
  requires: 'debrief',
  libraries: [library_search_flags, '-ldebrief-realm'],
  subdirs: 'debrief-realm',
  extra_cflags: realm_defines,
  variables: stack_probe_variables,
)
