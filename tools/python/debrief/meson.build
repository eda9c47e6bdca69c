package_files = ['__init__.py', '_arrays.py', '_core.pyi', 'py.typed']
python.install_sources(package_files, subdir: 'debrief')
# With these copies, the folder above this one in the build can be put on PYTHONPATH.
package_copies = []
foreach file : package_files
  package_copies += import('fs').copyfile(file)
endforeach

python_module = python.extension_module(
  '_core',
  files('../columns.cc', '../module.cc', '../responses.cc'),
  include_directories: include_directories('../..'),
  dependencies: [analysis, fmt, json, pybind11, python_headers.as_system(), threads],
  # Static libraries inside the module must not meet another Debrief in the process.
  link_args: '-Wl,--exclude-libs,ALL',
  link_depends: package_copies,
  subdir: 'debrief',
  install: true,
  install_rpath: module_rpath,
)
