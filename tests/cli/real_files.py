"""Products of real HDF5 files, for the CPU's and the GPU's tests alike."""

import h5py
import numpy as np

from program import assert_agrees_with_numpy, load, random_matrix, run_json, samples, save

PLAIN_HDF5 = [
    "pytables_float.h5:/float16",
    "pytables_float.h5:/longdouble",
    "pytables_f64be.h5",
    "hdfgroup_tall.h5:/g2/dset2.2",
    "hdfgroup_shuffle_gzip.h5",
    "jhdf_lzf_gzip.hdf5:/float/float64",
]


def check_sample(operand, *options):
    """Multiplies the sample by a random matrix on three ranks, and returns the JSON."""
    name, _, dataset = operand.partition(":")
    with h5py.File(samples() / name, "r") as file:
        a = np.asarray(file[dataset] if dataset else next(iter(file.values())), dtype="f8")
    b = random_matrix(a.shape[1], 9)
    result = run_json("multiply", f"{samples()}/{operand}", save("b.h5", b=b), "-o", "c.h5",
                      *options, ranks=3)
    assert_agrees_with_numpy(load("c.h5"), a, b)
    return result
