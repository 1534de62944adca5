# Everything that rowgemm needs to be built and tested for the CPU, without root:
#   conda env create -f environment.yml && conda activate rowgemm
name: rowgemm
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - fortran-compiler
  - cmake >=3.25
  - make
  - openmpi >=5
  - hdf5 >=1.14 mpi_*
  - zlib
  - libopenblas
  - libmatio
  - libfabric
  - fmt
  - cli11
  - nlohmann_json
  - tomlplusplus
  # For rowgemm-report and the tests
  - python
  - h5py
  - matplotlib-base
  - scipy
  - mpi4py
  - pytest
  - gtest
  - gmock
  - scalapack
  - pkg-config
