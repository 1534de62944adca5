#pragma once

// Turns the arguments of rowgemm_gemm into a general product, and refuses bad ones.

#include <array>
#include <optional>

#include "multiply/general.hpp"
#include "rowgemm/rowgemm.h"

namespace rowgemm::api {

struct GemmCall {
  std::array<int, 2> ops;
  rowgemm_scalar alpha;
  rowgemm_scalar beta;
  std::array<const rowgemm_matrix*, 3> matrices;  ///< A, B and C
};

/// Collective. `precision` is the context's, if it has one, and `backend` is this rank's setting.
GeneralProduct checked_product(const comm::Communicator& world, const GemmCall& call,
                               std::optional<Precision> precision, const std::string& backend);

}  // namespace rowgemm::api
