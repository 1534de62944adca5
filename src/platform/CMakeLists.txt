add_library(rowgemm_platform STATIC activity.cpp edac.cpp host_cores.cpp host_limits.cpp host_memory.cpp
  limits.cpp ports.cpp shared_library.cpp stop.cpp)
target_link_libraries(rowgemm_platform PUBLIC rowgemm_model ${CMAKE_DL_LIBS})
