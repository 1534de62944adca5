"""C = 2 A^T A + C, where each rank owns 100 rows of A and 10 rows of C."""

import numpy as np
import rowgemm
from mpi4py import MPI

world = MPI.COMM_WORLD
a = np.full((100, 10 * world.size), 0.5)
c = np.ones((10, 10 * world.size))
with rowgemm.Context(world) as context:
    context.gemm(a, a, c, alpha=2, beta=1, op_a="T")
if world.rank == 0:
    print(f"C[0, 0] = {c[0, 0]}")
