"""`outcore reconstruct` and `outcore generate phantom`. tests/python has those with HDF5, Zarr and
other programs' TIFF files."""

import os
from pathlib import Path

import numpy as np
import pytest
from scans import CONE, PARALLEL, Scan, evenly

SMALL = Scan(evenly(40, 180), rows=5, columns=32, half_side=16)


def reconstruct(outcore, projections, *options):
    scan = outcore.save("scan.npy", projections)
    outcome = outcore.ok("reconstruct", scan, "-o", "v.npy", *options)
    volume = np.load("v.npy")
    assert (volume.dtype, list(volume.shape)) == (np.float32, outcome.result["shape"])
    return volume, outcome


def uneven(views, arc):
    dice = np.random.default_rng(0)
    share = (np.arange(views) + dice.uniform(-0.3, 0.3, views)) / views
    return dice.permutation(arc * (share + 0.05 * np.sin(2 * np.pi * share))) - 77


GEOMETRIES = {
    "parallel": PARALLEL,
    "both ends": PARALLEL.but(degrees=np.linspace(0, 180, 151), pixel=0.25, center=51.3),
    "three quarters": PARALLEL.but(degrees=evenly(200, 270), center=44.6),
    "two frames at each angle": PARALLEL.but(degrees=np.repeat(evenly(150, 180), 2), center=44.6),
    "uneven": PARALLEL.but(degrees=uneven(200, 180), center=46.2),
    "offset": PARALLEL.but(degrees=evenly(301, 360), columns=60, center=11.8),
    "cone": CONE,
    "cone, backwards": CONE.but(degrees=-uneven(300, 360), center=49.7, center_row=25.5),
    "cone, offset": CONE.but(columns=62, center=47.6),
    "short scan": CONE.but(degrees=20 + evenly(160, 205), center=46.1),
    "wide cone": CONE.but(source=60, detector=100, rows=16, half_side=44),
}


@pytest.mark.parametrize("name", GEOMETRIES)
def test_finds_the_centre_and_the_attenuation_and_places_of_ellipsoids(outcore, name):
    scan = GEOMETRIES[name]
    angles = outcore.save("angles.npy", scan.degrees)
    volume, outcome = reconstruct(outcore, scan.project(), *scan.options, "--angles", angles)
    assert outcome.result["center"] == pytest.approx(scan.center or 47.5, abs=0.15)
    assert outcome.json["warnings"] == []
    assert len(volume) == scan.rows and volume.shape[1] in (95, 96)
    scan.check(volume, height=0.3)


@pytest.mark.parametrize(
    "scan", [PARALLEL.but(rows=24), CONE.but(rows=24)], ids=["parallel", "cone"]
)
@pytest.mark.parametrize("voxel", [0.7, 2])
def test_takes_other_voxels(outcore, scan, voxel):
    size = round(90 / voxel)
    options = "--voxel", voxel * scan.unit, "--size", size
    volume, _ = reconstruct(outcore, scan.project(), *scan.options, *options)
    assert volume.shape == (round(24 / voxel), size, size)
    scan.check(volume, voxel, height=0.15)


@pytest.mark.parametrize(
    "scan", [PARALLEL, CONE.but(degrees=evenly(75, 360))], ids=["parallel", "cone"]
)
@pytest.mark.parametrize(("method", "iterations"), [("sirt", 80), ("cgls", 20)])
def test_iterations_converge_to_the_ellipsoids(outcore, scan, method, iterations):
    scan = scan.but(rows=8)
    options = "--method", method, "--iterations", iterations
    volume, outcome = reconstruct(outcore, scan.project(), *scan.options, *options)
    assert outcome.result["iterations"] == iterations
    assert 0 < outcome.result["residual"] < 0.02
    scan.check(volume, tolerance=0.02)


def test_smoother_filters_leave_less_noise(outcore):
    noise = np.random.default_rng(0).normal(0, 0.02, (150, 12, 96))
    clean, deviations = PARALLEL.project(), []
    for name in "ramp", "shepp-logan", "cosine", "hamming", "hann":
        options = "--filter", name, "--center", 47.5
        PARALLEL.check(reconstruct(outcore, clean, *options)[0])
        deviations.append(reconstruct(outcore, noise, *options)[0].std())
    assert all(np.diff(deviations) < 0)


def test_a_truncated_object_gets_no_bright_rim(outcore):
    scan = PARALLEL.but(columns=48, body=((0.02, (0, 0, 0), (2, 0.8, 0.8)),))
    rim = 6, 24, 1
    assert reconstruct(outcore, scan.project(), "--center", 23.5)[0][rim] > 0.04
    volume, _ = reconstruct(outcore, scan.project(), "--center", 23.5, "--truncated")
    assert volume[rim] == pytest.approx(0.02, rel=0.25)


def counts_of(outcore, integrals):
    dice = np.random.default_rng(0)
    dark = dice.uniform(90, 110, integrals.shape[1:])
    gain = dice.uniform(30_000, 50_000, dark.shape)
    gain[:, [30, 31, 60]] = 0, 2, -3  # Dead pixels.
    flats = np.array([dark + gain * share for share in (0.9, 1.05, 1.05)])
    files = "--flat", outcore.save("flat.npy", flats), "--dark", outcore.save("dark.npy", dark)
    return (dark + gain * np.exp(-integrals)).round(), files


def test_corrects_counts_and_mends_dead_pixels_and_counts_of_nothing(outcore):
    counts, files = counts_of(outcore, PARALLEL.project())
    counts[3, :, 40:43], counts[70, 5, 50], counts[9, 2] = 0, -5, 0
    volume, outcome = reconstruct(outcore, counts.astype(np.int32), *files)
    assert outcome.result["center"] == pytest.approx(47.5, abs=0.1)
    PARALLEL.check(volume)
    PARALLEL.check(reconstruct(outcore, np.exp(-PARALLEL.project()), "--flat-level", 1)[0])


def test_removes_rings(outcore):
    clean = PARALLEL.project()
    striped = clean.copy()
    striped[:, :, [35, 52, 53, 66]] += 0.1, -0.08, -0.08, 0.1
    expected, _ = reconstruct(outcore, clean, "--center", 47.5)
    before = reconstruct(outcore, striped, "--center", 47.5)[0] - expected
    options = "--center", 47.5, "--remove-rings"
    mended, _ = reconstruct(outcore, striped, *options)
    after = mended - reconstruct(outcore, clean, *options)[0]
    assert after.std() < 0.2 * before.std()
    PARALLEL.check(mended, tolerance=0.025)  # So small an object has narrow peaks of its own.


@pytest.mark.parametrize("scan", [PARALLEL.but(rows=64), CONE], ids=["parallel", "cone"])
def test_a_few_slices_are_those_of_the_whole_and_read_only_their_rows(outcore, scan):
    options = *scan.options, "--center", 47.5
    whole, all_of_it = reconstruct(outcore, scan.project(), *options)
    part, outcome = reconstruct(outcore, scan.project(), *options, "--slices", "37:40")
    np.testing.assert_allclose(part, whole[37:40], atol=2e-6)
    assert outcome.result["first_slice"] == 37
    read = (each.json["traffic"]["disk_read_bytes"] for each in (outcome, all_of_it))
    assert next(read) < 0.5 * next(read)


def test_an_iteration_on_a_cone_solves_all_slices_and_writes_some(outcore):
    scan = CONE.but(degrees=evenly(30, 360), rows=20, columns=32, half_side=16)
    options = *scan.options, "--method", "cgls", "--iterations", 3
    whole, _ = reconstruct(outcore, scan.project(), *options)
    part, _ = reconstruct(outcore, scan.project(), *options, "--slices", "3:19")
    np.testing.assert_allclose(part, whole[3:19], atol=1e-5)


def test_writes_and_reads_a_folder_of_tiff_files_in_natural_order(outcore):
    outcore.ok("generate", "phantom", 24, "-o", "scan.npy")
    for _ in range(2):
        outcore.ok("generate", "phantom", 24, "-o", "views/")
    for n, path in enumerate(sorted(Path("views").iterdir())):
        path.rename(f"views/v{n + 1}.tif")
    outcore.ok("reconstruct", "scan.npy", "-o", "a.npy")
    outcore.ok("reconstruct", "views", "-o", "b.npy")
    np.testing.assert_array_equal(np.load("a.npy"), np.load("b.npy"))
    outcore.fails(2, "reconstruct", "scan.npy", "-o", "views/", saying="which would be lost")
    outcore.fails(
        2, "reconstruct", "views", "-o", "views/v.npy", saying="lies in one of the inputs"
    )

    words = "reconstruct", "views", "-o", "c.npy"
    os.truncate("views/v7.tif", 500)
    outcore.fails(2, *words, saying="views/v7.tif: it is not a TIFF file, or is damaged")
    outcore.ok("reconstruct", "scan.npy", "--size", 20, "--slices", 3, "-o", "views/v7.tif")
    outcore.fails(2, *words, saying="v7.tif: it has 20 x 20 pixels of float32, but v1.tif has 24 x")
    os.rename("views/v7.tif", "views/other.tif")
    outcore.fails(2, *words, saying="several series of TIFF files: other.tif, v*.tif")
    gap = "v6.tif is followed by v8.tif, so there is a gap"
    outcore.fails(2, "reconstruct", "views/v*.tif", "-o", "c.npy", saying=gap)


@pytest.mark.parametrize("cone", [(), ("--source-distance", 300, "--detector-distance", 450)])
def test_the_phantom_is_a_head_that_reconstructs(outcore, cone):
    options = *cone, "--pixel", 0.5
    outcore.ok("generate", "phantom", 96, "-o", "scan.npy", "--center", 46.25, *options)
    assert np.load("scan.npy").shape == (144, 96, 96)
    outcome = outcore.ok("reconstruct", "scan.npy", "-o", "v.npy", *options)
    assert outcome.result["center"] == pytest.approx(46.25, abs=0.15)
    middle = np.load("v.npy")[47]
    # The brain, the patch in its upper half, and the two ventricles, of which the left is longer.
    for (y, x), level in {(68, 62): 0.2, (29, 47): 0.3, (47, 58): 0, (37, 33): 0}.items():
        assert middle[y - 1 : y + 2, x - 1 : x + 2].mean() == pytest.approx(level, abs=0.015)
    outcore.ok("reconstruct", "scan.npy", "-o", "slice.png", *options)
    assert Path("slice.png").read_bytes()[16:24] == bytes([0, 0, 0, 96] * 2)


@pytest.mark.parametrize("method", ["fbp", "sirt", "cgls"])
def test_a_dry_run_writes_nothing(outcore, method):
    words = "reconstruct", outcore.save("scan.npy", SMALL.project()), "--method", method
    outcome = outcore.ok(*words, "-o", "v.npy", "--dry-run")
    assert os.listdir() == ["scan.npy"]
    tasks = outcore.ok(*words, "-o", "v.npy").json["tasks"]
    assert outcome.json["tasks"] == pytest.approx(tasks, rel=0.05)


def test_says_when_an_offset_detector_makes_only_half_a_turn(outcore):
    _, outcome = reconstruct(outcore, SMALL.but(center=5).project(), "--center", 5)
    (warning,) = outcome.json["warnings"]
    assert "only 5.5 pixels from the detector's edge" in warning


@pytest.mark.parametrize("method", ["fbp", "cgls"])
def test_says_when_a_whole_row_is_dark(outcore, method):
    shares = np.exp(-SMALL.project())
    options = "--flat-level", 1, "--center", 15.5, "--method", method
    assert reconstruct(outcore, shares, *options)[1].json["warnings"] == []
    shares[7:, 3] = 0
    (warning,) = reconstruct(outcore, shares, *options)[1].json["warnings"]
    assert "row 3 of view 7" in warning


def test_the_name_of_a_sample_does_not_make_its_views_a_flat_field(outcore):
    # The slices of a volume that is bright all over can stand for counts.
    scan = outcore.save("scan.npy", np.ones((12, 10, 32)))
    outcore.ok("reconstruct", scan, "--line-integrals", "--size", 8, "-o", "views/")
    images = sorted(Path("views").iterdir())

    def folder(name, views, flat):
        os.mkdir(name)
        for n, image in enumerate(images):
            os.link(image, f"{name}/{views}_{n}.tif")
        for n in range(2):
            os.link(images[n], f"{name}/{flat}_{n}.tif")
        return "reconstruct", name, "-o", "v.npy"

    outcore.fails(2, *folder("a", "whitefish", "beam"), saying="as in 'a/whitefish_*.tif'")
    outcome = outcore.ok(*folder("b", "flatworm_view", "flatworm_flat"))
    assert outcome.result["views"] == len(images)


def test_says_when_the_views_do_not_suffice(outcore):
    _, outcome = reconstruct(outcore, SMALL.but(degrees=evenly(40, 120)).project(), "--arc", 120)
    centre, arc = outcome.json["warnings"]
    assert "the centre of rotation cannot be found, so the middle column 15.5" in centre
    assert "cover 120.0 degrees, but filtered back-projection needs 180.0" in arc


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ("scan.npy --angles few.txt", "few.txt: it has 39 angles, but scan.npy has 40 views"),
        ("scan.npy --angles ends.txt", "ends.txt: it has 41 angles, but scan.npy has 40 views"),
        ("scan.npy --angles radians.txt", "they look like radians"),
        ("scan.npy --angles degrees.txt --radians", "they look like degrees"),
        ("scan.npy --angles pairs.txt", "must list only the angles"),
        ("scan.npy --arc 3.14", "must be in degrees"),
        ("counts.npy", "it seems to hold counts"),
        ("counts.npy --center 15.5", "it has no flat field"),
        ("shares.npy", "it seems to hold counts"),
        ("counts.npy --dark dark.npy", "a dark field but no flat field"),
        ("counts.npy --flat dark.npy --dark flat.npy", "no brighter than the dark field"),
        ("scan.npy --flat flat.npy --dark high.npy", "its views are no brighter than the dark"),
        ("scan.npy --flat flat.npy --dark high.npy --center 15", "give --line-integrals"),
        ("counts.npy --flat narrow.npy", "narrow.npy: its shape is (5, 31), but it must hold"),
        ("counts.npy --flat blank.npy", "blank.npy: frame 2 of the flat field is under half"),
        ("nan.npy", "nan.npy: element [7, 1, 2] is NaN"),
        ("huge.npy --pixel 1e-9", "too large for single precision"),
        ("flat.npy", "a scan has the axes (views, rows, columns)"),
        ("scan.npy --source-distance 10 --detector-distance 20", "source lies inside the volume"),
        ("scan.npy --source-distance 300 --detector-distance 200", "both are measured from the"),
        ("scan.npy --source-distance 300", "a cone needs both"),
        ("scan.npy --center 40", "the detector's columns run from 0 to 31"),
        ("scan.npy --slices 4:6", "must be a part of 0:5"),
        ("scan.npy --voxel 100", "must be from 0.125 to 8"),
        ("scan.npy --pixel 0", "must be a length"),
        ("scan.npy --iterations 5", "is for the methods sirt and cgls"),
    ],
)
def test_names_the_cause_of_bad_input(outcore, options, saying):
    scan = SMALL.project()
    counts = (40_000 * np.exp(-scan)).astype(np.uint16)
    arrays = {"scan": scan, "counts": counts, "shares": np.exp(-scan), "huge": 1e36 * scan}
    arrays |= {"flat": np.full((5, 32), 4e4), "dark": np.ones((5, 32)), "narrow": np.ones((5, 31))}
    arrays["high"] = np.full((5, 32), 100.0)
    arrays["blank"] = np.stack([arrays["flat"], arrays["flat"], arrays["high"]])
    arrays["nan"] = scan.copy()
    arrays["nan"][7, 1, 2] = np.nan
    for name, array in arrays.items():
        np.save(name, array)
    angles = SMALL.degrees
    lists = {"few": angles[1:], "radians": np.radians(angles), "degrees": angles}
    lists["ends"] = np.r_[angles, 180]
    for name, values in {**lists, "pairs": np.c_[angles, angles]}.items():
        np.savetxt(f"{name}.txt", values, "%g")
    outcore.fails(2, "reconstruct", *options.split(), "-o", "v.npy", saying=saying)


@pytest.mark.parametrize(("header", "between"), [("", "\n"), ("angle\r\n", "\r\n"), ("", ", ")])
def test_reads_angles_as_people_write_them(outcore, header, between):
    expected, _ = reconstruct(outcore, SMALL.project())
    outcore.write("angles.txt", header + between.join(f"{angle:g}" for angle in SMALL.degrees))
    volume, _ = reconstruct(outcore, SMALL.project(), "--angles", "angles.txt")
    np.testing.assert_allclose(volume, expected, atol=1e-6)


def test_takes_radians_and_odd_line_integrals_when_told(outcore):
    expected, _ = reconstruct(outcore, SMALL.project())
    np.savetxt("radians.txt", np.radians(SMALL.degrees))
    volume, _ = reconstruct(outcore, SMALL.project(), "--angles", "radians.txt", "--radians")
    np.testing.assert_allclose(volume, expected, atol=1e-6)
    reconstruct(outcore, np.exp(-SMALL.project()), "--line-integrals")
