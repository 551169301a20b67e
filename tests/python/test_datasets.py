"""Packed, missing and compressed values, through each library that reads them."""

import os
import re
import threading
import warnings

import dask.array
import h5netcdf
import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
import xarray
import zarr

import outcore

KELVIN = 288 + np.random.default_rng(0).integers(-900, 900, (30, 20)) / 100
PACKED = {"scale_factor": 0.01, "add_offset": 400.0}
STORED = np.round((KELVIN - 400) * 100).astype("i2")


def loaded(source, **options):
    graph = outcore.Graph(outcore.Runtime(memory="64M"))
    array = graph.load(source, 16, **options)
    graph.run()
    return array.to_numpy()


def write_netcdf(stored, fill=None, rows=None, **attributes):
    for name, form in ("a.nc", "NETCDF4"), ("classic.nc", "NETCDF3_CLASSIC"):
        with netCDF4.Dataset(name, "w", format=form) as file:
            axes = [file.createDimension(*axis) for axis in zip("yx", stored.shape, strict=True)]
            variable = file.createVariable("t", stored.dtype, axes, zlib=True, fill_value=fill)
            variable[:rows] = stored[:rows]
            variable.setncatts(attributes)


def through_zarr(version):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        xarray.open_dataset("a.nc").to_zarr("a.zarr", zarr_format=version, consolidated=False)
    return zarr.open("a.zarr")


FILES = {
    "netCDF4": lambda: netCDF4.Dataset("a.nc"),
    "netCDF4 classic": lambda: netCDF4.Dataset("classic.nc"),
    "h5py": lambda: h5py.File("a.nc"),
    "h5netcdf": lambda: h5netcdf.File("a.nc"),
    "scipy": lambda: scipy.io.netcdf_file("classic.nc", mmap=False).variables,
    "scipy unpacking": lambda: (
        scipy.io.netcdf_file("classic.nc", mmap=False, maskandscale=True).variables
    ),
    "xarray": lambda: xarray.open_dataset("a.nc"),
    "xarray on h5netcdf": lambda: xarray.open_dataset("a.nc", engine="h5netcdf"),
    "xarray on dask": lambda: xarray.open_dataset("a.nc", chunks={}),
    "dask": lambda: {"t": dask.array.from_array(netCDF4.Dataset("a.nc")["t"], 16)},
    "zarr 2": lambda: through_zarr(2),
    "zarr 3": lambda: through_zarr(3),
}


@pytest.mark.parametrize("library", FILES)
def test_a_packed_variable_is_unpacked(library):
    write_netcdf(STORED, -32767, **PACKED)
    file = FILES[library]()
    np.testing.assert_allclose(loaded(file["t"]), KELVIN, rtol=1e-14)
    np.testing.assert_allclose(outcore.matmul(file["t"], np.ones(20)), KELVIN.sum(1), rtol=1e-14)
    assert outcore.matmul(file["t"], np.ones(20), dry_run=True).tasks > 0


@pytest.mark.parametrize("library", FILES)
@pytest.mark.parametrize(("stored", "attributes"), [(STORED, PACKED), (KELVIN, {})])
def test_a_fill_value_is_no_data(library, stored, attributes):
    stored, expected = stored.copy(), KELVIN.copy()
    stored[21, 3], expected[21, 3] = -999, 0.5
    write_netcdf(stored, -999, **attributes)
    file = FILES[library]()
    with pytest.raises(outcore.InputError, match=r"<a>: element \[21, 3\] is missing.*missing=0"):
        outcore.matmul(file["t"], np.ones(20))
    np.testing.assert_allclose(loaded(outcore.Dataset(file["t"], missing=0.5)), expected)


@pytest.mark.parametrize("library", ["h5py", "h5netcdf", "scipy"])
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("i1", {"missing_value": np.int8(-100)}),
        ("i2", {"missing_value": np.int16([3, 4]), "scale_factor": np.float32(0.1)}),
        ("i2", {"valid_range": np.int16([1, 58]), "add_offset": np.float32(7)}),
        ("f4", {"valid_min": np.float32(1), "valid_max": np.float32(58)}),
        ("i1", {"_Unsigned": "true", "fill": -1, "scale_factor": 2.0}),
        ("i2", {"rows": 5, **PACKED}),
        ("f4", {"rows": 5}),
    ],
)
def test_attributes_mean_what_they_do_to_netcdf4(library, dtype, options):
    write_netcdf(np.arange(-120, 120).reshape(12, 20).astype(dtype), **options)
    expected, file = netCDF4.Dataset("a.nc")["t"][:], FILES[library]()
    assert 0 < expected.count() < expected.size
    values = loaded(outcore.Dataset(file["t"], missing=1000))
    np.testing.assert_array_equal(values, expected.astype(float).filled(1000))


def test_stored_numbers_can_be_had_as_they_are():
    write_netcdf(STORED, STORED[0, 0], **PACKED)
    variable = netCDF4.Dataset("a.nc")["t"]
    variable.set_auto_maskandscale(False)
    undecoded = xarray.open_dataset("a.nc", mask_and_scale=False)["t"]
    for source in variable, outcore.Dataset(h5py.File("a.nc")["t"], raw=True):
        np.testing.assert_array_equal(loaded(source), STORED)
    with pytest.warns(RuntimeWarning, match="these are the packed numbers"):
        np.testing.assert_array_equal(loaded(undecoded), STORED)


def test_other_datasets_keep_their_zeros_and_their_extremes():
    pixels = np.array([[0, 65535]], "u2")
    for source in zarr.array(pixels), h5py.File("a.h5", "w").create_dataset("a", data=pixels):
        np.testing.assert_array_equal(loaded(source), pixels)


@pytest.mark.parametrize("scale", ["tenths", [1, 2]])
def test_an_attribute_that_leaves_doubt_is_refused(scale):
    with pytest.raises(outcore.InputError, match="scale_factor.*raw=True"):
        loaded(zarr.array(STORED, attributes={"scale_factor": scale}))


class Sliced:
    shape, dtype = (600,), np.dtype("i1")

    def __init__(self, values):
        self.values, self.chunks = values, (1,)

    def __getitem__(self, box):
        return np.array(self.values[box[0]])


@pytest.mark.parametrize("last", [0.25, 2j, 1000])
def test_slices_of_another_type_are_not_cut_down(last):
    values = [1] * 599 + [last]
    np.testing.assert_array_equal(loaded(Sliced(values)), values)


def test_slices_of_another_shape_are_not_spread():
    with pytest.raises(outcore.InputError, match=r"came with the shape \(1,\)"):
        loaded(Sliced([1]))


def test_masks_count_in_arrays_lists_and_tables():
    masked = np.ma.masked_equal([[1, 2], [9, 4]], 9)
    table = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [2, 4]})
    for source in masked, list(masked), table, table.astype({"a": float}):
        with pytest.raises(outcore.InputError, match=r"element \[1, 0\] is missing"):
            outcore.matmul(source, [1, 1])
        filled = outcore.Dataset(source, missing=0)
        assert outcore.matmul(filled, [1, 1]).tolist() == [3, 4]


def test_a_table_is_read_by_position_and_must_hold_numbers():
    table = pd.DataFrame({"a": [1, 2], "b": [True, False], "c": [0.5, 0]}, index=[1.0, 0.0])
    assert loaded(table).tolist() == [[1, 1, 0.5], [2, 0, 0]]
    assert loaded(table["a"]).tolist() == [1, 2]
    with pytest.raises(outcore.InputError, match="column 'name' is of type"):
        loaded(table.assign(name=["1", "2"]))


@pytest.mark.parametrize("form", ["coo", "csr", "dok"])
def test_a_sparse_vector_is_a_vector(form):
    b = sp.coo_array(([1.0, 4.0, 3.0], ([2, 0, 2],)), (3,)).asformat(form)
    assert outcore.solve(4 * np.eye(3), b).tolist() == [1, 0, 1]
    assert outcore.matmul(b, np.eye(3)).tolist() == loaded(b).tolist() == [4, 0, 4]


def test_a_sparse_vector_is_not_made_dense_in_memory(added_mib):
    setup = """
    import scipy.sparse as sp
    a = sp.coo_array((np.ones(80_000), (np.arange(0, 8 * 10**6, 100),)))
    b = np.broadcast_to(2.0, a.shape)
    """
    assert added_mib(setup, "assert outcore.matmul(a, b, memory='48M') == 160_000") <= 48


def write_zarr(a, chunks, **options):
    zarr.create_array("a.zarr", shape=a.shape, chunks=chunks, dtype=a.dtype, **options)[:] = a


def write_nc(a, chunks, **attributes):
    with netCDF4.Dataset("a.nc", "w") as file:
        axes = [file.createDimension(*axis) for axis in zip("yx", a.shape, strict=True)]
        variable = file.createVariable("t", a.dtype, axes, "zlib", complevel=1, chunksizes=chunks)
        variable[:] = a
        variable.setncatts(attributes)


def write_for_xarray(a, chunks):
    write_zarr(a, chunks, dimension_names=["y", "x"], name="t")


def write_plain(a, chunks):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", data=a, chunks=chunks)


IMPORTS = "import dask.array, h5py, netCDF4, scipy.io, xarray, zarr; a = "
ZARR = "zarr.open('a.zarr')"
XARRAY = "xarray.open_zarr('a.zarr', consolidated=False, chunks=None).t"
STORES = {
    "zarr 3": (write_zarr, [ZARR, f"dask.array.from_zarr({ZARR}, chunks=(700, 1400))"]),
    "zarr 2": (lambda *given: write_zarr(*given, zarr_format=2), [ZARR]),
    "shards": (lambda *given: write_zarr(*given, shards=(2800, 2800)), [ZARR]),
    "xarray": (write_for_xarray, [XARRAY + "[::-1]"]),
    "netCDF": (
        write_nc,
        ["netCDF4.Dataset('a.nc')['t']", "h5py.File('a.nc')['t']", "xarray.open_dataset('a.nc').t"],
    ),
}


@pytest.mark.parametrize("store", STORES)
def test_chunks_of_15_mib_are_decoded_inside_the_cap(added_mib, store):
    write, sources = STORES[store]
    np.save("sum.npy", (a := np.random.default_rng(0).random((2800, 2800))).sum())
    write(a, (1400, 1400))
    call = (
        "assert np.isclose(outcore.matmul(a, [1] * 2800, memory='100M').sum(), np.load('sum.npy'))"
    )
    for source in sources:
        assert added_mib(IMPORTS + source, call) <= 100, source


@pytest.mark.parametrize(
    ("write", "chunks", "source"),
    [
        (write_zarr, (500, 500), ZARR),
        (write_nc, (500, 500), "xarray.open_dataset('a.nc').t"),
        (write_plain, (2500, 2500), "h5py.File('a.h5')['a']"),
        (write_plain, (2500, 1), "h5py.File('a.h5')['a']"),
    ],
)
def test_a_small_budget_holds_with_chunks_of_any_shape(added_mib, write, chunks, source):
    write(np.eye(2500), chunks)
    assert added_mib(IMPORTS + source, "assert outcore.solve(a, memory='32M').all()") <= 32


def test_what_hdf5_keeps_in_its_cache_counts(added_mib):
    write_plain(np.eye(2000), (200, 200))
    source = "h5py.File('a.h5', rdcc_nbytes=20 << 20)['a']"
    # A plain dataset is read from its file, past the cache.
    assert added_mib(IMPORTS + source, "assert outcore.solve(a, memory='31M').all()") <= 31
    source = f"outcore.Dataset({source}, missing=0)"
    with pytest.raises(outcore.BudgetError, match="20.* MiB of HDF5's caches") as caught:
        outcore.solve(eval(source), memory="31M")
    least = caught.value.least_memory
    call = f"assert outcore.solve(a, memory={least}).all()"
    assert added_mib(IMPORTS + source, call) <= least >> 20


def test_a_mapped_netcdf_file_does_not_stay_resident(added_mib):
    with scipy.io.netcdf_file("a.nc", "w") as file:
        file.createDimension("x", 2500)
        file.createVariable("t", "f8", ("x", "x"))[:] = 1
    source = "(file := scipy.io.netcdf_file('a.nc')).variables['t']"
    assert added_mib(IMPORTS + source, "outcore.matmul(a, [1] * 2500, memory='32M')") <= 32


def test_a_load_makes_room_beside_the_tiles_of_earlier_runs(added_mib):
    write_zarr(np.random.default_rng(0).random((2000, 2000)), (1000, 1000))
    call = """
    runtime, kept = outcore.Runtime(memory="60M"), []
    for _ in range(3):
        graph = outcore.Graph(runtime)
        kept.append(graph.load(a, 500))
        graph.run()
    """
    assert added_mib(IMPORTS + ZARR, call) <= 60


@pytest.mark.parametrize(
    ("write", "source", "options"),
    [
        (write_zarr, ZARR, ""),
        (write_for_xarray, XARRAY + ".T", ""),
        (lambda a, chunks: write_zarr(a, (50, 50)), ZARR, "tile=1400"),
        (
            lambda a, chunks: write_nc(a.astype("i2"), chunks, **PACKED),
            "netCDF4.Dataset('a.nc')['t']",
            "",
        ),
    ],
)
def test_too_large_a_chunk_is_refused_with_a_budget_that_works(added_mib, write, source, options):
    write(np.random.default_rng(0).random((1400, 1400)) * 999, (1400, 1400))
    call = f"outcore.matmul(zarr.ones((2, 1400)), a, memory=MEMORY, {options})"
    names = {"outcore": outcore, "MEMORY": "10M"}
    exec(IMPORTS + source, names)
    with pytest.raises(outcore.BudgetError, match="too small to decode its chunks") as caught:
        exec(call, names)
    least = caught.value.least_memory
    assert re.search(f"least that works is {least >> 20}M", str(caught.value))
    del names
    assert added_mib(IMPORTS + source, call.replace("MEMORY", str(least))) <= least >> 20


def test_a_load_and_a_dry_run_refuse_such_a_chunk_too():
    source = zarr.zeros((10, 10), chunks=(2000, 2000))
    with pytest.raises(outcore.BudgetError, match="<source>: .* chunks of 30.5 MiB"):
        loaded(source)
    with pytest.raises(outcore.BudgetError, match="<a>: .* chunks of 30.5 MiB"):
        outcore.solve(source, memory="64M", dry_run=True)


def test_the_libraries_settings_are_put_back():
    write_nc(KELVIN, (10, 10))
    variable = netCDF4.Dataset("a.nc")["t"]
    before = variable.get_var_chunk_cache(), zarr.config.get("async.concurrency")
    loaded(variable)
    loaded(zarr.ones((10, 10), chunks=(1000, 1000)))
    assert (variable.get_var_chunk_cache(), zarr.config.get("async.concurrency")) == before


@pytest.mark.parametrize("chunks", [None, {}])
@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (KELVIN.astype("f4"), {"rows": 21}),
        (STORED, {"rows": 21, **PACKED}),
        (STORED, {"valid_range": np.int16([-12000, -10400]), **PACKED}),
        (KELVIN, {"valid_max": 296.0}),
    ],
)
def test_what_xarray_passes_on_is_missing_all_the_same(stored, options, chunks):
    write_netcdf(stored, **options)
    expected = netCDF4.Dataset("a.nc")["t"][:]
    assert 0 < expected.count() < expected.size
    source = xarray.open_dataset("a.nc", chunks=chunks)["t"]
    with pytest.raises(outcore.InputError, match="is missing"):
        outcore.matmul(source, np.ones(20))
    np.testing.assert_allclose(loaded(outcore.Dataset(source, missing=0)), expected.filled(0))


def test_the_fill_value_of_a_plain_array_is_data():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", (4, 2), "f8", fillvalue=-9999)[:3] = 1
    zarr.full((4, 2), -9999.0, chunks=(2, 2), store="a.zarr")[:3] = 1
    opened = h5py.File("a.h5")["a"], zarr.open("a.zarr")
    for source in "a.h5", "a.zarr", *opened, *(outcore.Dataset(x, missing=0) for x in opened):
        assert outcore.matmul(source, [1, 1]).tolist() == [2, 2, 2, -19998]


def mapped(path):
    return np.load(path, "r")


BEHIND = {
    "xarray": ("k.nc", lambda path: xarray.open_dataarray(path)[:5]),
    "xarray on dask": ("k.nc", lambda path: 2 * xarray.open_dataarray(path, chunks={})),
    "xarray on h5netcdf": ("k.nc", lambda path: xarray.open_dataarray(path, engine="h5netcdf")),
    "netCDF4": ("k.nc", lambda path: netCDF4.Dataset(path)["data"]),
    "dask on zarr": ("k.zarr", lambda path: dask.array.from_zarr(path)[:5]),
    "dask on h5py": ("k.h5", lambda path: dask.array.from_array(h5py.File(path)["data"]) + 1),
    "xarray on a memmap": ("k.npy", lambda path: xarray.DataArray(mapped(path))),
    "a wrapper": ("k.npy", lambda path: outcore.Dataset(Watched(mapped(path)), missing=0)),
}


@pytest.mark.parametrize("library", BEHIND)
def test_an_output_cannot_replace_the_file_behind_a_dataset(library):
    path, open_array = BEHIND[library]
    for name in path, "other-" + path:
        outcore.matmul(KELVIN, np.eye(20), out=name)
    source, unrelated = open_array(path), open_array("other-" + path)
    graph = outcore.Graph(outcore.Runtime(memory="64M"))
    for call in (
        lambda: outcore.matmul(source, np.zeros((20, 2)), out=path),
        lambda: outcore.matmul(source, np.zeros((20, 2)), report=path),
        lambda: graph.save(graph.load(source, 8), path),
    ):
        with pytest.raises(outcore.InputError, match="one of the inputs"):
            call()
    np.testing.assert_array_equal(loaded(path), KELVIN)
    outcore.matmul(source, np.zeros((20, 2)), out="other-" + path)
    assert not loaded("other-" + path).any()
    del unrelated


def test_an_output_cannot_replace_a_file_that_the_caller_keeps_open():
    for path in "k.npy", "k.nc":
        outcore.matmul(KELVIN, np.eye(20), out=path)
    array, file = mapped("k.npy"), h5netcdf.File("k.nc")
    for source, path in (dask.array.from_array(array), "k.npy"), (file["data"], "k.nc"):
        with pytest.raises(outcore.InputError, match="one of the inputs"):
            outcore.matmul(source, np.eye(20), out=path)


def test_each_run_reads_frames_and_masks_as_they_are():
    frame, whole = pd.DataFrame(np.ones((3, 2))), pd.DataFrame(np.ones((3, 2), int))
    masked, rows = np.ma.ones((3, 2)), [[1.0]]
    graph = outcore.Graph(outcore.Runtime(memory="200M"))
    copies = [graph.fetch(graph.load(each, 2)) for each in (frame, rows, whole, masked)]
    graph.run()
    frame *= 2
    frame[0] = rows[0][0] = 5.0
    graph.run()
    assert (copies[0].tolist(), copies[1].tolist()) == ([[5, 2]] * 3, [[1]])
    masked[1, 0] = np.ma.masked
    with pytest.raises(outcore.InputError, match=r"element \[1, 0\] is missing"):
        graph.run()
    masked[1, 0], whole[0] = 1, 0.5
    with pytest.raises(outcore.InputError, match="came as float64, but its type is int64"):
        graph.run()
    with pytest.raises(outcore.InputError, match="came as float64, but its type is int64"):
        graph.run()


def test_a_loaded_file_must_stay_as_it_was():
    np.save("a.npy", KELVIN)
    os.utime("a.npy", (0, 0))
    graph = outcore.Graph(outcore.Runtime(memory="64M"))
    graph.fetch(graph.load("a.npy", 8))
    graph.run()
    np.save("a.npy", 2 * KELVIN)
    with pytest.raises(outcore.Error, match="a.npy: it was changed after load.*new Graph"):
        graph.run()


@pytest.mark.parametrize("library", ["netCDF4", "h5py", "xarray", "dask"])
def test_a_load_takes_nan_that_is_the_fill_value(library):
    write_netcdf(stored := np.where(KELVIN > 295, np.nan, KELVIN), np.nan)
    np.testing.assert_array_equal(loaded(FILES[library]()["t"]), stored)


@pytest.mark.parametrize("library", ["netCDF4", "h5py", "h5netcdf", "xarray", "zarr 3"])
def test_a_whole_file_is_refused_with_its_variables(library):
    write_netcdf(KELVIN)
    with pytest.raises(outcore.InputError, match="<a>: this .* is no array, but holds .*'t'"):
        outcore.solve(FILES[library](), KELVIN)


def test_coordinates_in_another_order_are_not_paired_by_position():
    a = xarray.DataArray(np.eye(2), {"y": ["p", "q"], "x": ["p", "q"]})
    b = xarray.DataArray([3.0, 5.0], {"y": ["p", "q"]})
    assert outcore.solve(a, b).tolist() == [3, 5]
    with pytest.raises(outcore.InputError, match="another order"):
        outcore.solve(a, b[::-1])


class Watched:
    """Notes the threads that read it, and what lies on scratch at the time."""

    def __init__(self, values):
        self.values, self.shape, self.dtype, self.chunks = (
            values,
            values.shape,
            values.dtype,
            (7, 9),
        )
        self.threads, self.files = set(), []

    def __getitem__(self, box):
        assert all(side.start % chunk == 0 for side, chunk in zip(box, self.chunks, strict=True))
        self.threads.add(threading.get_ident())
        self.files += os.listdir("scratch")
        return self.values[box]


def test_a_dataset_is_read_in_place_by_whole_chunks_on_the_callers_thread():
    source = Watched(KELVIN)
    np.testing.assert_allclose(outcore.matmul(source, np.eye(20), tile=8, memory="64M"), KELVIN)
    np.testing.assert_array_equal(loaded(source), KELVIN)
    assert (source.threads, source.files) == ({threading.get_ident()}, [])


def test_a_datasets_exception_comes_out_unchanged():
    with pytest.raises(TypeError, match="not subscriptable"):
        outcore.matmul(Sliced(None), np.ones(600))


@pytest.mark.parametrize("last", [0.25, 2j])
def test_a_workload_does_not_cut_wider_slices_down_either(last):
    assert outcore.matmul(Sliced([1] * 599 + [last]), np.ones(600)) == 599 + last


def test_a_stored_array_is_read_from_its_file_unless_that_may_be_behind(monkeypatch):
    write_zarr(KELVIN, (7, 9))
    with h5py.File("a.h5", "w") as file:
        unflushed = file.create_dataset("g/a", data=KELVIN, chunks=(7, 9), compression="gzip")
        np.testing.assert_allclose(outcore.matmul(unflushed, np.eye(20)), KELVIN)
        file.create_dataset("other", data=KELVIN, compression="lzf")
    np.testing.assert_allclose(outcore.matmul(h5py.File("a.h5")["other"], np.eye(20)), KELVIN)
    for source in zarr.open("a.zarr"), h5py.File("a.h5")["g/a"]:
        monkeypatch.setattr(type(source), "__getitem__", None)
        np.testing.assert_allclose(outcore.matmul(source, np.eye(20)), KELVIN)
