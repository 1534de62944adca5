add_library(rowgemm_cluster STATIC
  balance.cpp
  blocks.cpp
  faults.cpp
  forecast.cpp
  hang.cpp
  host_to_host.cpp
  life_signs.cpp
  pairing.cpp
  panel_ring.cpp
  panel_stream.cpp
  placement.cpp
  plan.cpp
  product.cpp
  resident.cpp
  routes.cpp
  sample_sums.cpp
  schedule.cpp
  verifier.cpp
  watchdog.cpp
  worker.cpp
)
target_link_libraries(rowgemm_cluster PUBLIC rowgemm_comm rowgemm_cpu rowgemm_cuda)
