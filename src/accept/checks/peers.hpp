#pragma once

namespace rowgemm::accept {

class Session;

/// Whether any node has two GPUs that the run drives.
bool has_peers(const Session& session);

/// NCCL joins only the GPUs of one node here, so this keeps its sockets on the loopback interface
/// unless the environment says otherwise. Call it before the process has other threads.
void keep_nccl_within_node();

}  // namespace rowgemm::accept
