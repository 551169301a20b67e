"""Reconstructs a scan with a peer, and prints the time that took without reading and writing.

peers.py THREADS rtk SCAN VOLUME SOURCE_DISTANCE DETECTOR_DISTANCE PIXEL
peers.py THREADS astra SCAN VOLUME
"""

import importlib.metadata
import json
import multiprocessing
import sys
import time
from typing import Any

import numpy as np


def with_rtk(threads: int, scan: Any, source: float, detector: float, pixel: float) -> Any:
    """RTK's y is the axis of rotation, and its z is outcore's y."""
    import itk
    from itk import RTK as rtk

    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(threads)
    views, rows, side = scan.shape
    geometry = rtk.ThreeDCircularProjectionGeometry.New()
    for n in range(views):
        geometry.AddProjection(source, detector, 360 * n / views)
    projections = itk.image_from_array(np.array(scan))
    projections.SetSpacing([pixel, pixel, 1])
    projections.SetOrigin([-pixel * (side - 1) / 2, -pixel * (rows - 1) / 2, 0])
    voxel = pixel * source / detector
    empty = itk.image_from_array(np.zeros((side, rows, side), np.float32))
    empty.SetSpacing([voxel] * 3)
    empty.SetOrigin([-voxel * (length - 1) / 2 for length in (side, rows, side)])
    fdk = rtk.FDKConeBeamReconstructionFilter[itk.Image[itk.F, 3]].New()
    fdk.SetInput(0, empty)
    fdk.SetInput(1, projections)
    fdk.SetGeometry(geometry)
    began = time.perf_counter()
    fdk.Update()
    return time.perf_counter() - began, itk.array_from_image(fdk.GetOutput()).transpose(1, 0, 2)


def slice_with_astra(sinogram: Any) -> Any:
    """Only the back-projection is timed."""
    import astra

    views, side = sinogram.shape
    offsets = np.fft.fftfreq(2 * side, 1 / (2 * side)).round()
    ramp = np.where(offsets % 2 == 1, -1 / (np.pi * np.maximum(abs(offsets), 1)) ** 2, 0)
    ramp[0] = 0.25
    filtered = np.fft.irfft(np.fft.rfft(sinogram, 2 * side) * np.fft.rfft(ramp))[:, :side]
    beam = astra.create_proj_geom("parallel", 1, side, np.arange(views) * np.pi / views)
    projector = astra.create_projector("linear", beam, astra.create_vol_geom(side, side))
    began = time.perf_counter()
    _, image = astra.create_backprojection(filtered.astype(np.float32), projector)
    return time.perf_counter() - began, image * np.pi / views


def with_astra(threads: int, scan: Any) -> Any:
    """It has no threads, so each core gets a process and one of the first slices."""
    with multiprocessing.Pool(threads) as pool:
        done = pool.map(slice_with_astra, [np.array(scan[:, n]) for n in range(threads)], 1)
    return max(seconds for seconds, _ in done), np.array([image for _, image in done])


def main() -> None:
    threads, peer, scan, volume, *lengths = sys.argv[1:]
    arguments = int(threads), np.load(scan, "r"), *map(float, lengths)
    peers: dict[str, Any] = {"rtk": (with_rtk, "itk-rtk"), "astra": (with_astra, "astra-toolbox")}
    reconstruct, package = peers[peer]
    seconds, result = reconstruct(*arguments)
    np.save(volume, np.ascontiguousarray(result))
    print(json.dumps({"seconds": seconds, "version": importlib.metadata.version(package)}))


if __name__ == "__main__":
    main()
