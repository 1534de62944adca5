"""torch_multiply.py A.h5 B.h5 C.h5: the script that a user would write in rowgemm's place.

Prints the seconds that it took after its imports.
"""

import os
import sys
import time

import h5py
import torch


def load(path: str) -> torch.Tensor:
    with h5py.File(path, "r") as file:
        return torch.from_numpy(file["x"][()]).cuda()


start = time.perf_counter()
product = (load(sys.argv[1]) @ load(sys.argv[2])).cpu().numpy()
with h5py.File(sys.argv[3], "w") as output:
    output["C"] = product
print(time.perf_counter() - start, flush=True)
os._exit(0)
