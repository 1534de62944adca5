# Run by CPack: gathers the project, and the headers and licences of the small libraries in use.
if(CPACK_INSTALL_CMAKE_PROJECTS) # it is making a binary package
  return()
endif()

foreach(entry .ci .clang-format .clang-tidy .flake8 .gitignore CMakeLists.txt README.md configs docs
              environment.yml examples include jobs src tests tools)
  file(COPY ${CPACK_ROWGEMM_SOURCE}/${entry} DESTINATION ${CMAKE_INSTALL_PREFIX}
       PATTERN __pycache__ EXCLUDE PATTERN .*_cache EXCLUDE PATTERN site.local.sh EXCLUDE)
endforeach()

foreach(name ${CPACK_ROWGEMM_LIBRARIES})
  if(NOT CPACK_ROWGEMM_${name}_LICENCE)
    message(FATAL_ERROR "The licence of the installed ${name} was not found, so its headers cannot "
      "be passed on. Configure with -DROWGEMM_SYSTEM_LIBRARIES=OFF to take the pinned release")
  endif()
  set(folder ${CMAKE_INSTALL_PREFIX}/third_party/${name})
  file(COPY ${CPACK_ROWGEMM_${name}_HEADERS} DESTINATION ${folder}/include)
  file(COPY_FILE ${CPACK_ROWGEMM_${name}_LICENCE} ${folder}/LICENSE)
endforeach()
