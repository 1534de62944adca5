#include "api/calls.hpp"

#include "comm/request.hpp"

namespace rowgemm::api {

void require_running_mpi() {
  int started = 0;
  int ended = 0;
  comm::check(MPI_Initialized(&started), "MPI_Initialized");
  comm::check(MPI_Finalized(&ended), "MPI_Finalized");
  if (started == 0 || ended != 0)
    refuse("MPI is not running: multiply between MPI_Init and MPI_Finalize");
}

void require_usable(MPI_Comm communicator) {
  require_running_mpi();
  if (communicator == MPI_COMM_NULL) refuse("the communicator is MPI_COMM_NULL");
  int between_groups = 0;
  comm::check(MPI_Comm_test_inter(communicator, &between_groups), "MPI_Comm_test_inter");
  if (between_groups != 0) refuse("an intercommunicator cannot multiply: merge its groups first");
}

Failure current_failure() {
  const Finding finding = current_error().finding();
  const Failure::Cause cause = finding.verdict == Verdict::invalid  ? Failure::Cause::invalid
                               : finding.verdict == Verdict::failed ? Failure::Cause::device
                               : finding.verdict == Verdict::wrong  ? Failure::Cause::wrong_bits
                                                                    : Failure::Cause::internal;
  const std::string place =
      finding.rank < 0 ? "" : formatted("rank {} on {}: ", finding.rank, finding.host);
  return {cause, static_cast<int>(finding.rank), place + finding.message};
}

}  // namespace rowgemm::api
