"""`outcore.reconstruct`, with the files that other libraries write and read."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from scipy import ndimage
from skimage.transform import iradon, radon

import outcore

DEGREES = np.arange(60) * 3.0
FLAT, DARK = 40_000, 100


@pytest.fixture(scope="module")
def counts():
    image = np.zeros((45, 45))
    image[12:30, 10:25], image[20:33, 22:34] = 0.02, 0.05
    integrals = radon(image, DEGREES).T[:, None] * np.linspace(0.5, 1, 37)[:, None]
    return (DARK + (FLAT - DARK) * np.exp(-integrals)).round().astype(np.uint16)


def field(level, images=2):
    return np.full((images, 37, 45), level, np.uint16)


@pytest.fixture(scope="module")
def expected(counts):
    return outcore.reconstruct(counts, flat=field(FLAT), dark=field(DARK)[0], center=22)


@pytest.mark.parametrize("name", ["ramp", "shepp-logan", "cosine", "hamming", "hann"])
def test_agrees_with_scikit_image(counts, name):
    integrals = -np.log((counts - DARK) / (FLAT - DARK))
    volume = outcore.reconstruct(integrals, angles=list(DEGREES), center=22, filter=name, slices=5)
    theirs = iradon(integrals[:, 5].T, DEGREES, filter_name=name)
    inside = np.hypot(*(np.indices((45, 45)) - 22)) < 21.5
    np.testing.assert_allclose(
        volume[0][inside], theirs[inside], atol=1e-6 if name == "ramp" else 3e-4
    )


@pytest.mark.skipif("OUTCORE_DATA" not in os.environ, reason="OUTCORE_DATA is not set")
def test_a_real_scan_needs_no_options():
    path = Path(os.environ["OUTCORE_DATA"], "arrays", "tooth.h5")
    volume = outcore.reconstruct(path, summary=(summary := {}))
    center = summary["result"]["center"]
    assert volume.shape == (2, 640, 640) and 294.5 < center < 296.5
    with h5py.File(path) as file:
        data, flat, dark, theta = (
            file["exchange"][name][...] for name in ("data", "data_white", "data_dark", "theta")
        )
    integrals = -np.log((data - dark.mean(0)) / (flat.mean(0) - dark.mean(0)))
    # scikit-image has the axis in the middle of an odd number of columns and of voxels.
    centred = ndimage.shift(integrals[:, 1], (0, 320 - center))[:, 1:]
    ours = outcore.reconstruct(path, size=639, slices=1)[0]
    theirs = iradon(centred.T, theta)
    inside = np.hypot(*(np.indices(ours.shape) - 319)) < 280
    difference = ndimage.gaussian_filter(ours - theirs, 1)[inside]
    assert np.linalg.norm(difference) < 0.01 * np.linalg.norm(theirs[inside])


@pytest.mark.parametrize("chunks", [None, (1, 37, 45), (60, 1, 45), (7, 10, 16)])
def test_reads_data_exchange(counts, expected, chunks):
    order = np.random.default_rng(0).permutation(60)
    with h5py.File("scan.h5", "w") as file:
        compression = chunks and "gzip"
        file.create_dataset(
            "exchange/data", data=counts[order], chunks=chunks, compression=compression
        )
        file["exchange/data_white"], file["exchange/data_dark"] = field(FLAT), field(DARK)
        file["exchange/theta"] = DEGREES[order]
    for path in "scan.h5", "scan.h5/exchange/data":
        np.testing.assert_allclose(outcore.reconstruct(path, center=22), expected, atol=1e-7)
    outcore.reconstruct("scan.h5", summary=(summary := {}))
    assert summary["result"]["center"] == pytest.approx(22, abs=0.2)


def test_reads_and_writes_zarr_hdf5_and_arrays_of_a_runtime(counts, expected):
    group = zarr.open_group("scan.zarr", mode="w").create_group("exchange")
    for name, array in {
        "data": counts,
        "data_white": field(FLAT),
        "data_dark": field(DARK),
    }.items():
        group.create_array(name, shape=array.shape, dtype=array.dtype, chunks=(9, 9, 45))[:] = array
    assert outcore.reconstruct("scan.zarr", center=22, out="v.zarr") == "v.zarr"
    np.testing.assert_array_equal(zarr.open_array("v.zarr")[:], expected)
    with h5py.File(outcore.reconstruct("scan.zarr", center=22, out="v.h5")) as file:
        np.testing.assert_array_equal(file["data"], expected)
    kept = outcore.reconstruct("scan.zarr", center=22, out=outcore.Runtime(memory="100M"))
    np.testing.assert_array_equal(np.asarray(kept), expected)


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"byteorder": ">", "rowsperstrip": 5},
        {"bigtiff": True, "compression": "zlib", "rowsperstrip": 8, "predictor": True},
        {"byteorder": ">", "tile": (16, 32)},
    ],
)
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_reads_tiff_files(counts, expected, style, dtype):
    style = {
        key: value for key, value in style.items() if (key, dtype) != ("predictor", np.float32)
    }
    os.mkdir("scan")
    series = {"tomo": counts, "Flat": field(FLAT), "dark": field(DARK, 1)}
    for name, images in series.items():
        for n, image in enumerate(images):
            tifffile.imwrite(f"scan/s7_{name}_{n + 1}.tiff", image.astype(dtype), **style)
    Path("scan/._s7_tomo_1.tiff").write_text("what a Mac leaves")
    Path("scan/settings.txt").write_text("what a scanner leaves")
    np.testing.assert_array_equal(outcore.reconstruct("scan", center=22), expected)
    tifffile.imwrite("stack.tif", counts.astype(dtype), **style)
    fields = {"flat": "scan/*Flat*", "dark": "scan/s7_dark_1.tiff"}
    np.testing.assert_array_equal(outcore.reconstruct("stack.tif", center=22, **fields), expected)


def test_writes_tiff_files(counts, expected):
    options = {"flat_level": FLAT, "dark": field(DARK), "center": 22}
    outcore.reconstruct(counts, out="slices/", tile=16, **options)
    found = [tifffile.imread(path) for path in sorted(Path("slices").iterdir())]
    np.testing.assert_allclose(found, expected, atol=1e-6)
    outcore.reconstruct(counts, out="one.tif", slices=range(9, 10), **options)
    np.testing.assert_allclose(tifffile.imread("one.tif"), expected[9], atol=1e-6)


def test_refuses_colour_and_damaged_images(counts):
    tifffile.imwrite("colour.tif", np.zeros((9, 9, 3), np.uint8))
    with pytest.raises(outcore.InputError, match="colour.tif: it is a colour image"):
        outcore.reconstruct("colour.tif")
    tifffile.imwrite("stack.tif", counts, compression="zlib")
    with tifffile.TiffFile("stack.tif") as file:
        start = file.pages[30].dataoffsets[0]
    with open("stack.tif", "r+b") as file:
        file.seek(start + 20)
        file.write(bytes(40))
    with pytest.raises(outcore.InputError, match="stack.tif: it is damaged at row 0"):
        outcore.reconstruct("stack.tif", flat_level=FLAT)


def test_refuses_a_stack_of_which_imagej_lists_only_the_first_image(counts):
    tifffile.imwrite("flat.tif", field(4e4, 3).astype("u2"), imagej=True, truncate=True)
    with pytest.raises(outcore.InputError, match="flat.tif: it lists only 1 of its 3 images"):
        outcore.reconstruct(counts, flat="flat.tif")


def test_messages_name_keywords(counts):
    with pytest.raises(
        outcore.InputError, match="give flat= or flat_level=, or else line_integrals=True"
    ):
        outcore.reconstruct(counts)
    with pytest.raises(outcore.InputError, match="give radians=True"):
        outcore.reconstruct(counts, flat_level=FLAT, angles=np.radians(DEGREES))
    assert outcore.reconstruct(counts, flat_level=FLAT, dry_run=True).tasks > 0
