add_library(rowgemm_plan STATIC arrangement.cpp choice.cpp cost.cpp cuts.cpp dealing.cpp forecast.cpp grid.cpp pairing.cpp plan.cpp schedule.cpp)
target_link_libraries(rowgemm_plan PUBLIC rowgemm_model)
