# Nothing that is installed names the prefix, so it can be moved afterwards.
include(CMakePackageConfigHelpers)

# All that is installed, without the tests.
add_custom_target(product)
add_dependencies(product rowgemm rowgemm_library rowgemm_scalapack)
foreach(optional manual rowgemm_fortran)
  if(TARGET ${optional})
    add_dependencies(product ${optional})
  endif()
endforeach()

install(TARGETS rowgemm)
install(TARGETS rowgemm_library rowgemm_scalapack EXPORT rowgemm FILE_SET HEADERS)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/rowgemm)
install(EXPORT rowgemm NAMESPACE rowgemm:: FILE rowgemm-targets.cmake DESTINATION ${package})
write_basic_package_version_file(rowgemm-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/rowgemm-config.cmake ${PROJECT_BINARY_DIR}/rowgemm-config-version.cmake
        DESTINATION ${package})

file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/rowgemm.pc.in rowgemm.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rowgemm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/rowgemm)
install(DIRECTORY jobs DESTINATION ${CMAKE_INSTALL_DATADIR}/rowgemm USE_SOURCE_PERMISSIONS
        PATTERN site.local.sh EXCLUDE) # an upgrade must leave the site's own settings alone
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md TYPE DOC)
foreach(name ${small_libraries})
  if(${name}_licence)
    install(FILES ${${name}_licence} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME ${name})
  endif()
endforeach()

configure_file(cmake/modulefile.in modulefile @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/modulefile RENAME ${PROJECT_VERSION}
        DESTINATION share/modulefiles/rowgemm)
