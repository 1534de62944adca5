# A compiled module serves only the compiler that made it, so its source is always installed.
set(modules ${CMAKE_INSTALL_INCLUDEDIR}/rowgemm)
install(FILES rowgemm.f90 DESTINATION ${modules})
if(NOT ROWGEMM_WITH_FORTRAN)
  return()
endif()

add_library(rowgemm_fortran STATIC rowgemm.f90)
add_library(rowgemm::fortran ALIAS rowgemm_fortran)
set_target_properties(rowgemm_fortran PROPERTIES EXPORT_NAME fortran)
target_link_libraries(rowgemm_fortran PUBLIC rowgemm_library)
target_include_directories(rowgemm_fortran INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}> $<INSTALL_INTERFACE:${modules}>)
target_compile_options(rowgemm_fortran PRIVATE
  "$<$<Fortran_COMPILER_ID:GNU>:-std=f2018;-Wall;-Wextra>")

install(TARGETS rowgemm_fortran EXPORT rowgemm)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rowgemm.mod DESTINATION ${modules})
file(RELATIVE_PATH modules_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR}/rowgemm)
configure_file(rowgemm-fortran.pc.in rowgemm-fortran.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/rowgemm-fortran.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
