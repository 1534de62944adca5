add_library(rowgemm_cli STATIC
  accept.cpp
  acceptance_files.cpp
  acceptance_text.cpp
  bench.cpp
  command_line.cpp
  config.cpp
  console.cpp
  devices.cpp
  devices_text.cpp
  json.cpp
  junit.cpp
  last_words.cpp
  multiply.cpp
  operand_files.cpp
  options.cpp
  plan.cpp
  progress.cpp
  report.cpp
  results_text.cpp
  speedups.cpp
  subcommands.cpp
  table.cpp
)
target_link_libraries(rowgemm_cli
  PUBLIC rowgemm_accept rowgemm_input rowgemm_output
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json tomlplusplus::header-only)

add_executable(rowgemm main.cpp provenance.cpp)
target_link_libraries(rowgemm PRIVATE rowgemm_cli)
set_target_properties(rowgemm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(provenance.cpp PROPERTIES COMPILE_DEFINITIONS
  "ROWGEMM_VERSION=\"${PROJECT_VERSION}\";ROWGEMM_BUILD=\"${CMAKE_BUILD_TYPE}, ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, $<IF:$<BOOL:${HDF5_IS_PARALLEL}>,parallel,serial> HDF5 ${HDF5_VERSION}\"")
