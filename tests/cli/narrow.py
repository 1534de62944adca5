"""What the tests of tf32, bf16 and fp16 share."""

import numpy as np

NARROW = ["tf32", "bf16", "fp16"]


def rounded(values, precision):
    """As doubles. NumPy has fp16, and the other two are fp32 with fewer bits."""
    values = values.astype("f4")
    if precision == "fp16":
        with np.errstate(over="ignore"):
            return values.astype("f2").astype("f8")
    bits = 8 if precision == "bf16" else 11
    last_place = np.maximum(np.frexp(values)[1], -125) - bits
    return np.ldexp(np.rint(np.ldexp(values.astype("f8"), -last_place)), last_place)


def assert_is_the_rounded_product(c, a, b, precision):
    a, b = rounded(a, precision), rounded(b, precision)
    least = 2.0**-14 if precision == "fp16" else 2.0**-126
    magnitude = np.maximum(np.abs(a), least) @ np.maximum(np.abs(b), least)
    assert c.dtype == "f4" and c.shape == magnitude.shape
    assert np.all(np.abs(c - a @ b) <= a.shape[1] * (2.0**-22 * magnitude + 2.0**-149))
