"""Checks that each folder includes only the layers that it may. See docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "outcore"
LAYERS = (
    *("support", "machine", "graph", "plan", "run", "backends", "io", "shuffle", "checkpoint"),
    *("jit", "report", "runtime", "workloads", "probe", "cli"),
)
COMMON = "workloads/common"
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folder_of(parts: tuple[str, ...]) -> str:
    """Each back end and each workload is a folder of its own."""
    return "/".join(parts[:2]) if parts[0] in ("backends", "workloads") else parts[0]


def may_include(source: tuple[str, ...], header: tuple[str, ...]) -> bool:
    if ".." in header:
        return False
    if header[0] not in LAYERS or folder_of(source) == folder_of(header):
        return True
    if source[0] not in LAYERS:
        return False
    if source[0] == header[0]:
        return folder_of(header) == COMMON
    return LAYERS.index(header[0]) < LAYERS.index(source[0])


def violations(root: Path) -> Iterator[str]:
    for top in (root / "include", root / "src"):
        for path in sorted(path for path in top.rglob("*") if path.is_file()):
            source = path.relative_to(top).parts
            if source[0] not in (PUBLIC, *LAYERS):
                yield f"{path}: its folder is not a known layer"
            for number, line in enumerate(path.read_text().splitlines(), 1):
                match = INCLUDE.match(line)
                if match and not may_include(source, Path(match[1]).parts):
                    yield f"{path}:{number}: {folder_of(source)} may not include {match[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or 0)
