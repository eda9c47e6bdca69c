project(
  'debrief',
  'cpp',
  version: '1.0.0',
  meson_version: '>=1.0.0',
  default_options: [
    'cpp_std=c++20',
    'buildtype=debugoptimized',
    'b_ndebug=true',
    'warning_level=2',
    'default_library=shared',
    'pkgconfig.relocatable=true',
    # Most of the time for a file goes into its headers, so files are compiled in groups.
    'unity=on',
    'unity_size=16',
  ],
)

cpp = meson.get_compiler('cpp')
# Without this, position-independent code may not inline a call even within its own file.
add_project_arguments(cpp.get_supported_arguments('-fno-semantic-interposition'), language: 'cpp')
# Backtraces need only line tables. Full debug information would make the installation several times as large.
has_full_debug_information = get_option('debug') and get_option('optimization') in ['0', 'g']
if get_option('debug') and not has_full_debug_information
  add_project_arguments('-g1', language: 'cpp')
endif
pkgconfig = import('pkgconfig')

version_parts = meson.project_version().split('.')
version_header = import('fs').read('profiling/include/debrief/version.h')
foreach name, number : {'MAJOR': version_parts[0], 'MINOR': version_parts[1], 'PATCH': version_parts[2]}
  assert(version_header.contains(f'#define DEBRIEF_VERSION_@name@ @number@\n'), 'debrief/version.h has another version')
endforeach

is_wheel = get_option('wheel')
has_shared_libraries = get_option('default_library') != 'static'
has_static_libraries = get_option('default_library') != 'shared'

# How the code of an installed library is compiled. Only what a public header declares is visible outside it.
library_code_options = {
  'gnu_symbol_visibility': 'inlineshidden',
  # A launch reads several thread-local variables, and by default a shared library calls the loader for each. With
  # initial-exec they all lie in a small reserve that every dlopen draws on, so the install test limits their size.
  'cpp_args': has_static_libraries ? [] : cpp.get_supported_arguments('-ftls-model=initial-exec', '-fno-plt'),
}
# For every installed library.
library_options = library_code_options + {'install': not is_wheel}
if has_shared_libraries
  library_options += {
    'version': meson.project_version(),
    'soversion': version_parts[0] + '.' + version_parts[1],
    'install_rpath': '$ORIGIN',
    'link_depends': files('exports.map'),
    'link_args': [
      '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
      # A library calls its own functions directly. Its variables stay open to a program's copy relocations.
      '-Wl,-Bsymbolic-functions',
      # The recording, threads and exit handlers belong to the process, and outlive the plug-in that loaded them.
      '-Wl,-z,nodelete',
    ],
  }
endif
# For the pkg-config files, ahead of the library's name. The run path spares clients an LD_LIBRARY_PATH.
# Those files must suit nvcc too, which refuses -Wl, -pthread and -f options. And pkgconf drops a repeated -Xlinker
# without regard to its argument, so this pair, which is repeated only as a whole, must stay their only use of it.
# The final slash keeps Meson from taking the run path for its own, which it removes when it installs a client.
library_search_flags = ['-L${libdir}', has_shared_libraries ? ['-Xlinker', '-rpath=${libdir}/'] : []]
thread_flags = '-lpthread'
# The `install_rpath` of an installed program. It is relative, so that the installation can be moved.
program_rpath = '$ORIGIN'
foreach _ : get_option('bindir').split('/')
  program_rpath = program_rpath / '..'
endforeach
program_rpath = has_shared_libraries ? program_rpath / get_option('libdir') : ''
# Each folder adds the libraries that it installs.
installed_libraries = []

threads = dependency('threads')
fmt = dependency('fmt', version: '>=9', include_type: 'system')
json = dependency('nlohmann_json', version: '>=3.11', include_type: 'system')
boost_headers = dependency('boost', version: '>=1.74', include_type: 'system')

define_sources = '-DDEBRIEF_SOURCES="@0@"'.format(meson.project_source_root())

# A project that includes this one gets these only if it asks.
tests = get_option('tests').disable_auto_if(meson.is_subproject())
examples = get_option('examples').disable_auto_if(meson.is_subproject())
benchmarks = get_option('benchmarks').disable_auto_if(meson.is_subproject())

# Sanitized code is slow to optimise, and the tests give the command and the examples little to do.
client_options = get_option('b_sanitize') == 'none' or get_option('fuzz') ? [] : ['optimization=0']

subdir('profiling')
subdir('profiling/analysis')
subdir('tools/python')
if is_wheel
  subdir_done()
endif
cli11 = dependency('CLI11', include_type: 'system')
subdir('cmake')
subdir('transport')
subdir('runtime')
subdir('examples')
subdir('tools')
subdir('tests')

alias_target('installed', installed_libraries, command, has_python ? python_module : [])
