# Clusters have no modules for these, so only their headers are used. Each is taken from the first
# of: the system, third_party/ (which only the source tarball has), and a pinned release.
include(${CMAKE_CURRENT_LIST_DIR}/fetch.cmake)

# Makes `target`, and for the packages sets <name>_headers and, where it is known, <name>_licence.
function(small_library name version target debian_package)
  set(headers ${ARGN})
  if(ROWGEMM_SYSTEM_LIBRARIES)
    find_package(${name} ${version} QUIET)
  endif()
  if(${name}_FOUND)
    get_target_property(include ${target} INTERFACE_INCLUDE_DIRECTORIES)
    list(GET include 0 include)
    set(licence ${include}/../share/doc/${debian_package}/copyright)
  else()
    set(folder ${PROJECT_SOURCE_DIR}/third_party/${name})
    if(NOT EXISTS ${folder})
      set(folder ${PROJECT_BINARY_DIR}/third_party/${name})
      fetch_headers(${name} "${headers}" ${folder})
    endif()
    set(include ${folder}/include)
    set(licence ${folder}/LICENSE)
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE ${include})
  endif()
  message(STATUS "rowgemm: ${name} from ${include}")

  list(TRANSFORM headers PREPEND ${include}/)
  set(${name}_headers ${headers} PARENT_SCOPE)
  set(${name}_FOUND ${${name}_FOUND} PARENT_SCOPE)
  if(EXISTS ${licence})
    set(${name}_licence ${licence} PARENT_SCOPE)
  endif()
  set(small_libraries ${small_libraries} ${name} PARENT_SCOPE)
endfunction()

small_library(fmt 9 fmt::fmt-header-only libfmt-dev fmt)
small_library(CLI11 2.1 CLI11::CLI11 libcli11-dev CLI)
small_library(nlohmann_json 3.10 nlohmann_json::nlohmann_json nlohmann-json3-dev nlohmann)
small_library(tomlplusplus 3 tomlplusplus::tomlplusplus libtomlplusplus-dev toml++)
small_library(ZLIB 1.2 ZLIB::ZLIB zlib1g-dev zlib.h zconf.h)

if(NOT fmt_FOUND)
  target_compile_definitions(fmt::fmt-header-only INTERFACE FMT_HEADER_ONLY=1)
endif()

# Debian's own target would link a shared toml++, which no compute node has.
add_library(tomlplusplus::header-only INTERFACE IMPORTED)
get_target_property(toml_include tomlplusplus::tomlplusplus INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(tomlplusplus::header-only INTERFACE ${toml_include})
target_compile_definitions(tomlplusplus::header-only INTERFACE TOML_ENABLE_FORMATTERS=0)

# HDF5 needs zlib itself, so the library is there even where its headers are not.
if(NOT ZLIB_FOUND)
  find_library(ROWGEMM_ZLIB NAMES libz.so.1 z REQUIRED)
  target_link_libraries(ZLIB::ZLIB INTERFACE ${ROWGEMM_ZLIB})
endif()
