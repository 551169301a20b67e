"""Turns a wheel that links this computer's libraries into one that brings its own.

    bundle.py WHEEL FOLDER [--kit PROGRAMS]

auditwheel copies the libraries in, under names that no other package uses, and chooses the
manylinux tag. Before that, the system's OpenBLAS is exchanged for a current one. Afterwards, the
program is put where pip installs commands, so that no interpreter has to start it.

With --kit, the files in PROGRAMS are treated as the program is, and the result is the archive that
scripts/gpu-check unpacks.
"""

import argparse
import re
import shutil
import struct
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import scipy_openblas32
from elftools.elf.elffile import ELFFile

# These must match the machine's driver or launcher, and only their plug-ins link them.
LEFT_TO_THE_MACHINE = (
    *("libcudart.*", "libcublas*", "libcusolver*", "libcusparse*", "libcufft*", "libnvrtc*"),
    "libmpi*",
)
# MPI loads the machine's own copies of these, whose calls must not land in the program's.
USED_BY_MPI = "libhwloc", "libudev"
# PyTorch's copy of CUDA comes first, so that a process with both packages holds only one.
CUDA_FOLDERS = "$ORIGIN/../nvidia/cu13/lib", "/usr/local/cuda/lib64"
LIBRARIES = "$ORIGIN/../outcore.libs"
# The Debian packages whose headers are compiled in. The last one provides pocketfft.
HEADERS = (
    "libcli11-dev",
    "libdlpack-dev",
    "libfast-float-dev",
    "nlohmann-json3-dev",
    "python3-pythran",
)
MOST_KIT_BYTES = 50 << 20


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def binaries_in(folder: Path) -> list[Path]:
    files = (path for path in folder.iterdir() if path.is_file())
    return sorted(path for path in files if path.read_bytes().startswith(b"\x7fELF"))


def symbols(binary: Path, which: str) -> set[str]:
    options = "--dynamic", f"--{which}-only", "--just-symbols", "--without-symbol-versions"
    return set(run("nm", *options, binary).split())


def linked_libraries(binary: Path) -> list[Path]:
    return [Path(path) for path in re.findall(r" => (/.*) \(0x", run("ldd", binary))]


def rename_symbols(binary: Path, names: dict[str, str]) -> None:
    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{old} {new}\n" for old, new in names.items())
        table.flush()
        run("patchelf", "--rename-dynamic-symbols", table.name, binary)


def set_search_path(binary: Path, *folders: str | Path) -> None:
    """As a RUNPATH, which LD_LIBRARY_PATH overrides and the machine's libraries do not inherit."""
    run("patchelf", "--set-rpath", ":".join(map(str, folders)), binary)


@dataclass(frozen=True)
class Substitute:
    """A library with the interface of the one that was linked, but a prefix on its symbols."""

    linked: str  # How the names of the libraries that it replaces begin.
    path: Path
    prefix: str

    def apply_to(self, binary: Path) -> None:
        needed = run("patchelf", "--print-needed", binary).split()
        for name in (name for name in needed if name.startswith(self.linked)):
            offered = symbols(self.path, "defined")
            used = [each for each in symbols(binary, "undefined") if self.prefix + each in offered]
            rename_symbols(binary, {each: self.prefix + each for each in used})
            run("patchelf", "--replace-needed", name, self.path.name, binary)


def export_in_place_of(library: Path, hidden: str, spare: str) -> None:
    """Makes the exported symbol `spare` stand for the local function `hidden`."""
    with library.open("r+b") as file:
        elf = ELFFile(file)
        (function,) = elf.get_section_by_name(".symtab").get_symbol_by_name(hidden)
        exports = elf.get_section_by_name(".dynsym")
        index = [symbol.name for symbol in exports.iter_symbols()].index(spare)
        # An entry of a 64-bit table ends with the address and the size.
        file.seek(exports["sh_offset"] + (index + 1) * exports["sh_entsize"] - 16)
        file.write(struct.pack("=QQ", function["st_value"], function["st_size"]))


def current_openblas(folder: Path) -> Substitute:
    """Its makers hide the two functions with which `BlasSession` gives the workers' buffers back,
    and the budget counts on that. So they take the places of two that only Fortran would call."""
    original = only(Path(scipy_openblas32.get_lib_dir()), "libscipy_openblas*.so")
    copy = Path(shutil.copy(original, folder))
    places = {
        "scipy_openblas_get_num_procs_": "blas_memory_alloc",
        "scipy_openblas_get_parallel_": "blas_memory_free",
    }
    for spare, hidden in places.items():
        export_in_place_of(copy, hidden, spare)
    run("strip", copy)
    rename_symbols(copy, {spare: f"scipy_{hidden}" for spare, hidden in places.items()})
    return Substitute("libopenblas", copy, "scipy_")


def private_copy(library: Path, folder: Path) -> Substitute:
    copy = Path(shutil.copy(library, folder))
    rename_symbols(copy, {each: f"outcore_{each}" for each in symbols(copy, "defined")})
    return Substitute(library.name, copy, "outcore_")


def copy_libtiff_without_jbig(plugin: Path, folder: Path) -> None:
    """JBIG-KIT is under the GPL. The plug-in refuses images in that format, so a library whose
    functions are never called takes its place."""
    (library,) = (path for path in linked_libraries(plugin) if path.name.startswith("libtiff"))
    copy = Path(shutil.copy(library, folder))
    needed = run("patchelf", "--print-needed", copy).split()
    for name in (name for name in needed if name.startswith("libjbig")):
        used = sorted(each for each in symbols(copy, "undefined") if each.startswith("jbg_"))
        source, empty = folder / "nojbig.c", folder / "libnojbig.so"
        source.write_text("".join(f"void {each}(void) {{ __builtin_trap(); }}\n" for each in used))
        run("cc", "-shared", "-fPIC", "-o", empty, source)
        run("patchelf", "--replace-needed", name, empty.name, copy)
    set_search_path(copy, folder)


def substitute_libraries(package: Path, folder: Path) -> None:
    linked = linked_libraries(package / "outcore")
    private = [private_copy(path, folder) for path in linked if path.name.startswith(USED_BY_MPI)]
    for plugin in package.glob("liboutcore_tiff.so"):
        copy_libtiff_without_jbig(plugin, folder)
    substitutes = current_openblas(folder), *private
    for binary in *binaries_in(package), *(each.path for each in private):
        for substitute in substitutes:
            substitute.apply_to(binary)
        as_built = run("patchelf", "--print-rpath", binary).split()
        set_search_path(binary, "$ORIGIN", folder, *as_built)


def add_licences(tree: Path, sources: set[Path]) -> None:
    """Those of each package from which a library was taken."""
    folder = only(tree, "*.dist-info") / "licenses"
    folder.mkdir(exist_ok=True)
    site = Path(scipy_openblas32.__file__).parents[1]
    for name in "scipy_openblas32", "pybind11":
        shutil.copy(only(site, f"{name}-*.dist-info/**/LICENSE*"), folder / name)
    if shutil.which("dpkg-query") is None:
        print("There is no dpkg here, so the wheel lacks its libraries' licences.", file=sys.stderr)
        return
    taken = {path.name.rsplit("-", 1)[0] for path in (tree / "outcore.libs").iterdir()}
    names = [f"*/{path.name}" for path in sources if path.name.split(".")[0] in taken]
    owners = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, text=True)
    for package in {line.split(":")[0] for line in owners.stdout.splitlines()}.union(HEADERS):
        if (licence := Path("/usr/share/doc", package, "copyright")).exists():
            shutil.copy(licence, folder / package)


def unpack(wheel: Path, folder: Path) -> Path:
    run("wheel", "unpack", wheel, "--dest", folder)
    return only(folder, "outcore-*")


def with_libraries(wheel: Path, programs: list[Path], work: Path) -> Path:
    """Returns the unpacked wheel, in which the program and `programs` lie beside the plug-ins."""
    tree = unpack(wheel, work / "plain")
    package, data = tree / "outcore", only(tree, "*.data")
    for program in data / "scripts" / "outcore", *programs:
        shutil.copy(program, package)
    shutil.rmtree(data)
    sources = {path for each in binaries_in(package) for path in linked_libraries(each)}
    substitute_libraries(package, work)

    run("wheel", "pack", tree, "--dest-dir", work)
    excluded = [f"--exclude={pattern}" for pattern in LEFT_TO_THE_MACHINE]
    run("auditwheel", "repair", *excluded, "-z0", "-w", work / "repaired", only(work, "*.whl"))
    tree = unpack(only(work / "repaired", "*.whl"), work / "whole")
    for binary in binaries_in(tree / "outcore"):
        set_search_path(binary, "$ORIGIN", LIBRARIES, *CUDA_FOLDERS)
    add_licences(tree, sources)
    return tree


def write_wheel(tree: Path, folder: Path) -> None:
    scripts = only(tree, "*.dist-info").with_suffix(".data") / "scripts"
    scripts.mkdir(parents=True)
    program = (tree / "outcore" / "outcore").rename(scripts / "outcore")
    # Where packages lie, seen from bin: in an environment, on Fedora, on Debian, and with --target.
    python = f"python3.{sys.version_info.minor}"
    sites = f"lib/{python}/site-", f"lib64/{python}/site-", f"lib/{python}/dist-"
    homes = *(f"$ORIGIN/../{site}packages" for site in sites), "$ORIGIN/.."
    set_search_path(program, *(f"{at}/outcore{end}" for at in homes for end in (".libs", "")))
    print(run("wheel", "pack", tree, "--dest-dir", folder), end="")


def write_kit(tree: Path, programs: Path, folder: Path) -> None:
    """Its folder bin resembles a build folder, as the tests and the benchmarks expect."""
    (tree / "bin").mkdir()
    shutil.copy(programs / "commit", tree)
    for binary in binaries_in(tree / "outcore"):
        (tree / "bin" / binary.name).hardlink_to(binary)
    archive = folder / "gpu-kit.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=6) as kit:
        kit.add(tree, ".")
    size = archive.stat().st_size
    print(f"{archive} has {size / 2**20:.1f} MiB.")
    if size >= MOST_KIT_BYTES:
        sys.exit(f"It must have less than {MOST_KIT_BYTES >> 20} MiB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kit", type=Path, metavar="PROGRAMS")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    programs = binaries_in(options.kit) if options.kit else []
    with tempfile.TemporaryDirectory() as work:
        tree = with_libraries(options.wheel, programs, Path(work))
        if options.kit:
            write_kit(tree, options.kit, options.folder)
        else:
            write_wheel(tree, options.folder)


if __name__ == "__main__":
    main()
