"""Checks that each folder uses only the layers that it may. See docs/architecture.md.

    check_layers.py ROOT [BUILD]

It checks the includes and, given a finished build, the symbols that the object files link to.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "outcore"
LAYERS = (
    *("support", "machine", "graph", "plan", "run", "backends", "io", "shuffle", "checkpoint"),
    *("jit", "report", "runtime", "workloads", "lazy", "probe", "job", "cli"),
)
COMMON = "workloads/common"
ROUTES = "workloads/routes"
# The fronts of sparse factors are dense matrices.
BUILDS_ON = {("workloads/multifrontal", "workloads/dense")}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')

Parts = tuple[str, ...]


def folder_of(parts: Parts) -> str:
    """Each back end and each workload is a folder of its own."""
    return "/".join(parts[:2]) if parts[0] in ("backends", "workloads") else parts[0]


def may_use(user: Parts, used: Parts) -> bool:
    if ".." in used:
        return False
    if used[0] not in LAYERS or folder_of(user) == folder_of(used):
        return True
    if user[0] not in LAYERS:
        return False
    if user[0] == used[0]:
        pair = folder_of(user), folder_of(used)
        return pair[1] == COMMON or pair[0] == ROUTES or pair in BUILDS_ON
    return LAYERS.index(used[0]) < LAYERS.index(user[0])


def wrong_includes(root: Path) -> Iterator[str]:
    for top in (root / "include", root / "src"):
        for path in sorted(path for path in top.rglob("*") if path.is_file()):
            source = path.relative_to(top).parts
            if source[0] not in (PUBLIC, *LAYERS):
                yield f"{path}: its folder is not a known layer"
            for number, line in enumerate(path.read_text().splitlines(), 1):
                match = INCLUDE.match(line)
                if match and not may_use(source, Path(match[1]).parts):
                    yield f"{path}:{number}: {folder_of(source)} may not include {match[1]}"


def object_files(root: Path, build: Path) -> Iterator[tuple[Parts, Path]]:
    """Those that are made from `src`, each with its source. A unit counts as its first file."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source.parent.name == "Unity":
            source = Path(re.findall(r'#include "(.+)"', source.read_text())[0])
        if source.is_relative_to(root / "src"):
            output = re.findall(r" -o (\S+)", entry["command"])[0]
            yield source.relative_to(root / "src").parts, Path(entry["directory"], output)


def wrong_links(root: Path, build: Path) -> Iterator[str]:
    homes: dict[str, Parts] = {}
    wanted: set[tuple[Parts, str]] = set()
    for source, path in object_files(root, build):
        listing = subprocess.check_output(["nm", "--demangle", path], text=True)
        for kind, symbol in re.findall(r"^[0-9a-f ]+ ([TDBRU]) (.+)$", listing, re.MULTILINE):
            if kind == "U":
                wanted.add((source, symbol))
            else:
                homes[symbol] = source
    for source, symbol in sorted(wanted):
        if symbol in homes and not may_use(source, homes[symbol]):
            yield f"{folder_of(source)} may not link to {symbol}, of {folder_of(homes[symbol])}"


if __name__ == "__main__":
    root, *builds = (Path(argument).resolve() for argument in sys.argv[1:])
    faults = [*wrong_includes(root), *(each for at in builds for each in wrong_links(root, at))]
    sys.exit("\n".join(faults) or 0)
