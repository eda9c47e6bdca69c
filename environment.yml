# Everything that Debrief needs, without root: conda env create -f environment.yml
name: debrief
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake
  - doxygen
  - meson
  - pkg-config
  - capnproto
  - libboost-devel
  - cli11
  - elfutils
  - liblzma-devel # pkg-config does not find libdw without it.
  - fmt
  - libsodium
  - nlohmann_json
  - zlib
  - zstd
  - papi
  - openmpi
  - pybind11
  - numpy
  - pandas
  - tbb-devel
  - catch2
  - rapidcheck
