sodium = dependency('libsodium', include_type: 'system')
# The C interface, as the C++ one is deprecated and would be one more library to link.
mpi = dependency('mpi-c', 'ompi-c', 'mpich', include_type: 'system', required: get_option('mpi'))
transport_needs = [fmt.partial_dependency(link_args: true), sodium.partial_dependency(link_args: true)]
if mpi.found()
  transport_needs += mpi.partial_dependency(link_args: true)
  mpi = declare_dependency(compile_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'], dependencies: mpi)
endif

transport_include = include_directories('include')
transport_library = library(
  'debrief-transport',
  'src/frames.cc',
  mpi.found() ? ['src/mpi/exit_message.cc', 'src/mpi/mpi.cc', 'src/mpi/session.cc'] : 'src/mpi/no_mpi.cc',
  'src/tcp/connector.cc',
  'src/tcp/handshake.cc',
  'src/tcp/link.cc',
  'src/tcp/stream_reader.cc',
  'src/tcp/tcp.cc',
  include_directories: [transport_include, include_directories('src')],
  dependencies: [boost_headers, fmt, mpi, sodium, threads],
  kwargs: library_options,
)
installed_libraries += transport_library
if mpi.found() and not meson.is_subproject()
  # Never linked: this keeps the other choice compiling.
  static_library('no-mpi', 'src/mpi/no_mpi.cc', include_directories: [transport_include, include_directories('src')])
endif
transport = declare_dependency(link_with: transport_library, include_directories: transport_include, dependencies: threads)
meson.override_dependency('debrief-transport', transport)

install_subdir('include/debrief', install_dir: get_option('includedir'))
pkgconfig.generate(
  name: 'debrief-transport',
  description: 'Frames of bytes between the processes of a job, over TCP or MPI',
  libraries: [library_search_flags, '-ldebrief-transport', thread_flags, has_static_libraries ? transport_needs : []],
)
