add_library(rowgemm_accept STATIC
  census.cpp
  compute.cpp
  court.cpp
  gaps.cpp
  host_link.cpp
  host_list.cpp
  injection.cpp
  journal.cpp
  judge.cpp
  judge_census.cpp
  judge_speeds.cpp
  judge_telemetry.cpp
  lane.cpp
  memory.cpp
  network.cpp
  problem.cpp
  referee.cpp
  retest.cpp
  session.cpp
  sign_off.cpp
  storage.cpp
  telemetry.cpp
  vote.cpp
)
target_link_libraries(rowgemm_accept PUBLIC rowgemm_cluster)
