add_library(rowgemm_multiply STATIC
  balance.cpp
  blocks.cpp
  complex_operands.cpp
  driver.cpp
  general.cpp
  general_check.cpp
  panels/conveyor.cpp
  panels/exchange.cpp
  panels/fetch.cpp
  panels/parcel.cpp
  panels/ring.cpp
  panels/stream.cpp
  placement.cpp
  product.cpp
  routes.cpp
  summary.cpp
  sustained.cpp
  verify/figures.cpp
  verify/sample_sums.cpp
  verify/verifier.cpp
  wire.cpp
  worker.cpp
)
target_link_libraries(rowgemm_multiply PUBLIC rowgemm_comm rowgemm_cpu rowgemm_emulation rowgemm_faults rowgemm_plan)
