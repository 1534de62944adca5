# `cpack` makes the .deb and the tarball, and `cpack --config CPackSourceConfig.cmake` the source's.
set(CPACK_GENERATOR TGZ)
find_program(ROWGEMM_SHLIBDEPS dpkg-shlibdeps)
if(ROWGEMM_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME rowgemm-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The rowgemm project" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "Multiplies large dense matrices with MPI on GPUs and CPUs, with the same bits
on all of them, and uses that multiply to find the bad parts of a cluster.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin | mpich")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-h5py, python3-matplotlib")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenblas0, slurm-client")

# The source tarball is gathered by name, so that nobody's results or builds end up in it.
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME rowgemm-${PROJECT_VERSION}-source)
set(CPACK_SOURCE_INSTALLED_DIRECTORIES "${PROJECT_SOURCE_DIR}/cmake;/cmake")
set(CPACK_INSTALL_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/source_tarball.cmake)
set(CPACK_ROWGEMM_SOURCE ${PROJECT_SOURCE_DIR})
set(CPACK_ROWGEMM_LIBRARIES ${small_libraries})
foreach(name ${small_libraries})
  set(CPACK_ROWGEMM_${name}_HEADERS ${${name}_headers})
  set(CPACK_ROWGEMM_${name}_LICENCE ${${name}_licence})
endforeach()

include(CPack)
