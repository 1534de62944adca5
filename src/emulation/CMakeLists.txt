add_library(rowgemm_emulation STATIC basis.cpp cost.cpp guard.cpp layout.cpp tensor_cores.cpp)
# Without this, std::trunc is not vectorised. It changes no result.
set_source_files_properties(tensor_cores.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
target_link_libraries(rowgemm_emulation PUBLIC rowgemm_model)
