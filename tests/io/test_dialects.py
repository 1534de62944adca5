"""Formats built on HDF5. The files are written here, to the conventions of their programs."""

import h5py
import numpy as np
import pytest

MATRIX = np.arange(12.0).reshape(3, 4)
MATLAB = b"MATLAB 7.3 MAT-file, Platform: GLNXA64"
JULIA = b"HDF5-based Julia Data Format, version 0.2.0"


def write_variable(data, user_block=b"", **attributes):
    with h5py.File("a", "w", userblock_size=512) as file:
        file["x"] = data
        file["x"].attrs.update(attributes)
    with open("a", "r+b") as file:
        file.write(user_block)


def write_netcdf(data, **attributes):
    write_variable(data, _Netcdf4Dimid=0, **attributes)


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("user_block, name", [(MATLAB, "MATLAB v7.3"), (JULIA, "JLD2")])
def test_column_major_languages_are_turned_round(reader, user_block, name, transpose):
    write_variable(MATRIX.T, user_block)
    assert reader.expect("a", MATRIX, transpose=transpose, boxes=2)["format"] == name


def test_a_link_keeps_the_conventions_of_its_target(reader):
    write_variable(MATRIX.T, JULIA)
    with h5py.File("link.h5", "w") as file:
        file["y"] = h5py.ExternalLink("a", "/x")
    reader.expect("link.h5", MATRIX)


def test_a_matlab_variable_is_known_without_its_user_block(reader):
    write_variable(MATRIX.T, MATLAB_class=np.bytes_("double"))
    reader.expect("a", MATRIX)


def test_octave_variables_are_turned_round(reader):
    with h5py.File("a", "w") as file:
        file.update({"x/value": MATRIX.T, "x/type": np.bytes_("matrix")})
        file["x"].attrs["OCTAVE_NEW_FORMAT"] = np.uint8(1)
    reader.expect("a:/x", MATRIX)


@pytest.mark.parametrize("attributes, phrase", [
    ({"MATLAB_class": "char"}, "text"),
    ({"MATLAB_class": "double", "MATLAB_empty": 1}, "empty"),
    ({"MATLAB_class": "datetime", "MATLAB_object_decode": 3}, "datetime"),
])
def test_matlab_integers_that_are_not_entries_are_refused(reader, attributes, phrase):
    write_variable(np.ones((6, 1), np.uint16), MATLAB, **attributes)
    reader.refusal("a:/x", phrase)


def test_matlab_sparse_is_refused(reader):
    with h5py.File("a", "w") as file:
        file.update({"x/data": np.ones(2), "x/ir": np.arange(2), "x/jc": np.arange(3)})
        file["x"].attrs["MATLAB_sparse"] = 2
    reader.refusal("a", "sparse", "full(x)")


def test_a_pandas_table_converts(reader):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("tables")
    pandas.DataFrame(MATRIX).to_hdf("a", key="frame")
    reader.convert("a", "pandas")
    reader.expect("a.npy", MATRIX)


@pytest.mark.parametrize("data, attributes, expected", [
    (np.int16([1, -2, -1]), {"_Unsigned": "true", "_FillValue": np.int16(-1), "scale_factor": 0.5,
                             "add_offset": 10}, [10.5, 32777, 99]),
    (np.int8([-100, -5, 3]), {"_Unsigned": "true", "valid_range": np.int8([0, -6])}, [156, 99, 3]),
    (np.float32([1, 1e20, -9]), {"missing_value": [1e20, -9]}, [1, 99, 99]),
    (np.float64([1, np.nan, np.inf]), {"_FillValue": np.nan}, [1, 99, np.inf]),
    (np.int32([1, 5, 9]), {"valid_min": 2, "valid_max": 8}, [99, 5, 99]),
    (np.int64([2**62, 2**62 + 1]), {"_FillValue": 2**62 + 1}, [2**62, 99]),
    (np.int16([-32767, 1]), {}, [99, 1]),
    (np.uint8([255, 1]), {}, [255, 1]),
])
def test_netcdf_attributes_are_applied(reader, data, attributes, expected):
    write_netcdf([data], **attributes)
    report = reader.expect("a", [expected], missing=99)
    assert report["may_hold_missing"]
    assert report["missing"] == expected.count(99)
    unfilled = [0 if value == 99 else value for value in expected]
    assert reader.expect("a", [unfilled], boxes=2)["missing"] == expected.count(99)


def test_plain_hdf5_is_not_unpacked(reader):
    write_variable(MATRIX, scale_factor=2, _FillValue=0)
    reader.expect("a", MATRIX)


@pytest.mark.parametrize("value", ["two", [1, 2]])
def test_a_malformed_scale_is_refused(reader, value):
    write_netcdf(MATRIX, scale_factor=value)
    reader.refusal("a", "scale_factor")


@pytest.mark.parametrize("code", ["i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_the_netcdf_library_agrees_on_unwritten_and_packed_entries(reader, code):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset("a", "w") as file:
        file.createDimension("row", 3)
        file.createDimension("column", 4)
        file.createVariable("row", "f8", ["row"])[:] = range(3)
        variable = file.createVariable("x", code, ["row", "column"], zlib=True)
        variable.setncatts({"scale_factor": 0.1, "add_offset": -3.0})
        variable[:2] = MATRIX[:2]
        expected = variable[:].filled(-1)
    assert reader.expect("a", expected, missing=-1)["missing"] == 4


def test_a_netcdf_time_step_converts_unpacked(reader):
    netcdf = pytest.importorskip("netCDF4")
    with netcdf.Dataset("a", "w") as file:
        for name, length in {"time": 1, "row": 3, "column": 4}.items():
            file.createDimension(name, length)
        variable = file.createVariable("x", "i2", ["time", "row", "column"])
        variable.scale_factor = 0.5
        variable[0] = MATRIX
        file.createVariable("latitude", "f8", ["row", "column"])
    reader.refusal("a", "several", "/x (1×3×4)")
    reader.convert("a:/x", "three dimensions")
    reader.expect("a.npy", MATRIX)


@pytest.mark.parametrize("dtype", ["i1", "i4", ">i4", "i8"])
def test_the_least_integer_is_missing_only_in_data_from_r(reader, dtype):
    data = np.array([[5, np.iinfo(dtype).min]], dtype)
    write_variable(data, **{"rhdf5-NA.OK": [1]})
    assert reader.expect("a", [[5, 7]], missing=7)["missing"] == 1
    write_variable(data)
    assert reader.expect("a", data, missing=7)["missing"] == 0


def test_r_has_missing_logicals_and_reals_too(reader):
    write_variable(np.array([[1, 2, 0]], h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1")))
    assert reader.expect("a", [[1, 7, 0]], missing=7)["missing"] == 1
    write_variable([[1.5, np.nan]], **{"rhdf5-NA.OK": [1]})
    assert reader.expect("a", [[1.5, 7]], missing=7)["missing"] == 1
    assert reader.expect("a", [[1.5, np.nan]])["not_finite"] == 1
    write_variable(np.zeros((2, 2, 2), "i4"), **{"rhdf5-NA.OK": [1]})
    assert "Convert it" not in reader.refusal("a", "three dimensions")
