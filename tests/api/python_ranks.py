"""The Python package on four ranks. test_python.py starts this."""

import numpy as np
import pytest
import rowgemm
from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.rank
rng = np.random.default_rng(1)
a, b = (rng.normal(size=shape) + 1j * rng.normal(size=shape) for shape in [(23, 17), (17, 23)])
whole = rowgemm.Context(threads=1).matmul(a, b)
assert np.allclose(whole, a @ b)
context = rowgemm.Context(world, threads=1)

# A block of one row, or of none, fits the order that the other ranks' blocks have.
rows = slice(*[0, 1, 1, 9, 23][rank:rank + 2])
own_a, own_b = np.asfortranarray(a[rows]), np.array_split(b, 4)[rank]
assert np.array_equal(context.matmul(own_a, own_b), whole[rows])

for grid_order, (row, column) in [("C", divmod(rank, 2)), ("F", divmod(rank, 2)[::-1])]:
    held = np.ix_(np.arange(30) // 4 % 2 == row, np.arange(25) // 3 % 2 == column)
    expected = np.full((30, 25), 7 + 0j)
    own_c = expected[held]
    expected[5:28, 2:] = whole
    context.gemm(own_a, rowgemm.ColumnBlocks(np.array_split(b, 4, axis=1)[rank]),
                 rowgemm.BlockCyclic(own_c, (30, 25), (4, 3), (2, 2), grid_order, np.s_[5:28, 2:]))
    assert np.array_equal(own_c, expected[held])

# The package finds the first of these mistakes, and the library the second.
for wrong, phrase in [(own_b.ravel(), "two dimensions"), (own_b[:, 1:], "columns")]:
    with pytest.raises(rowgemm.Error, match=phrase) as refused:
        context.matmul(own_a, wrong if rank == 2 else own_b)
    assert refused.value.rank == 2 and len(set(world.allgather(str(refused.value)))) == 1
with pytest.raises(rowgemm.Error, match="Fortran order"):
    context.matmul(a[rows] if rank == 2 else own_a, own_b)

MPI.Finalize()
context.close()
