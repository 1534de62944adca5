file(GLOB checks CONFIGURE_DEPENDS checks/*.cpp) # A new check needs no line here.
add_library(rowgemm_accept STATIC ${checks}
  census.cpp host_list.cpp injection.cpp journal.cpp migration.cpp session.cpp telemetry.cpp
  tested_device.cpp
  judge/census.cpp judge/findings.cpp judge/judge.cpp judge/sentences.cpp judge/silence.cpp
  judge/links.cpp judge/peers.cpp judge/ports.cpp judge/replay.cpp judge/speeds.cpp
  judge/state.cpp judge/telemetry.cpp
  links/meeting.cpp links/payload.cpp links/ports.cpp links/rails.cpp links/rounds.cpp
  links/schedule.cpp
  products/comparison.cpp products/problem.cpp products/reference.cpp
  signoff/contract.cpp signoff/gaps.cpp signoff/history.cpp signoff/inventory.cpp signoff/rate_pool.cpp
  signoff/retest.cpp signoff/sign_off.cpp signoff/status.cpp)
target_link_libraries(rowgemm_accept PUBLIC rowgemm_multiply rowgemm_watchdog PRIVATE rowgemm_input)
if(ROWGEMM_WITH_LIBFABRIC)
  target_sources(rowgemm_accept PRIVATE links/libfabric.cpp)
  target_include_directories(rowgemm_accept SYSTEM PRIVATE ${LIBFABRIC_INCLUDE_DIR})
else()
  target_sources(rowgemm_accept PRIVATE links/libfabric_absent.cpp)
endif()
