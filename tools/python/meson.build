# A sanitized module cannot be loaded into a plain Python.
python_option = get_option('python').disable_auto_if(meson.is_subproject() or get_option('b_sanitize') != 'none')
has_python = false
# The one that runs Meson, unless a native file names another.
python = import('python').find_installation(required: python_option, pure: false)
if not python.found()
  subdir_done()
endif
python_headers = python.dependency(required: python_option)
# The copy that pip has installed suits its Python, where the system's can be too old.
has_own_pybind11 = is_wheel and meson.version().version_compare('>=1.1') and find_program('pybind11-config', required: false).found()
pybind11 = dependency(
  'pybind11',
  version: '>=2.10',
  method: has_own_pybind11 ? 'config-tool' : 'auto',
  include_type: 'system',
  required: python_option,
)
if not (python_headers.found() and pybind11.found() and cpp.has_header('Python.h', dependencies: python_headers, required: python_option))
  subdir_done()
endif
has_python = true

module_rpath = ''
if has_shared_libraries
  module_rpath = '$ORIGIN' / run_command(
    python,
    ['-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]))'],
    get_option('prefix') / get_option('libdir'),
    get_option('prefix') / python.get_install_dir(subdir: 'debrief'),
    check: true,
  ).stdout().strip()
endif

subdir('debrief')
