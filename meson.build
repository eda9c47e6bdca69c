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
    'default_library=static',
    'pkgconfig.relocatable=true',
    # Most of the time for a file goes into its headers, so files are compiled in groups.
    'unity=on',
    'unity_size=16',
  ],
)

cpp = meson.get_compiler('cpp')
# Without this, position-independent code may not inline a call even within its own file.
add_project_arguments(cpp.get_supported_arguments('-fno-semantic-interposition'), language: 'cpp')
pkgconfig = import('pkgconfig')

threads = dependency('threads')
fmt = dependency('fmt', version: '>=9', include_type: 'system')
json = dependency('nlohmann_json', version: '>=3.11', include_type: 'system')
cli11 = dependency('CLI11', include_type: 'system')
boost_headers = dependency('boost', version: '>=1.74', include_type: 'system')

define_sources = '-DDEBRIEF_SOURCES="@0@"'.format(meson.project_source_root())

# A project that includes this one gets these only if it asks.
tests = get_option('tests').disable_auto_if(meson.is_subproject())
examples = get_option('examples').disable_auto_if(meson.is_subproject())
benchmarks = get_option('benchmarks').disable_auto_if(meson.is_subproject())

# Sanitized code is slow to optimise, and the tests give the command and the examples little to do.
client_options = get_option('b_sanitize') == 'none' or get_option('fuzz') ? [] : ['optimization=0']

subdir('cmake')
subdir('profiling')
subdir('transport')
subdir('runtime')
subdir('examples')
subdir('tools')
subdir('tests')
