"""What the tests of tf32, bf16, fp16 and fp8 share."""

import numpy as np

NARROW = ["tf32", "bf16", "fp16", "fp8"]
LEAST_NORMAL = {"tf32": 2.0**-126, "bf16": 2.0**-126, "fp16": 2.0**-14, "fp8": 2.0**-6}


def rounded(values, precision):
    """As doubles. NumPy has fp16, and the others differ from fp32 only in their bits and range."""
    values = values.astype("f4")
    if precision == "fp16":
        with np.errstate(over="ignore"):
            return values.astype("f2").astype("f8")
    bits = {"tf32": 11, "bf16": 8, "fp8": 4}[precision]
    last_place = np.maximum(np.frexp(values)[1], np.frexp(LEAST_NORMAL[precision])[1]) - bits
    return np.ldexp(np.rint(np.ldexp(values.astype("f8"), -last_place)), last_place)


def assert_is_the_rounded_product(c, a, b, precision, unit=2.0**-22):
    a, b = rounded(a, precision), rounded(b, precision)
    least = LEAST_NORMAL[precision]
    magnitude = np.maximum(np.abs(a), least) @ np.maximum(np.abs(b), least)
    assert c.dtype == "f4" and c.shape == magnitude.shape
    assert np.all(np.abs(c - a @ b) <= a.shape[1] * (unit * magnitude + 2.0**-149))
