"""Runs parts of the GPU check, or writes the tables that they left into docs/gpu.md."""

import argparse
import datetime
import sys
import tempfile
from pathlib import Path

from harness import BUILD, ROOT, with_table

from . import cores, dense, memory, others, pytorch, scans, tests
from .card import Card
from .session import Session
from .table import Failure, Table

# The most telling first. Each also has a place of its name in PAGE.
PARTS = {
    "tests": tests.check,
    "memory": memory.check,
    "dense": dense.check,
    "others": others.check,
    "scans": scans.check,
    "cores": cores.check,
    "pytorch": pytorch.check,
}
PAGE = ROOT / "docs" / "gpu.md"
REHEARSAL = "A rehearsal with no GPU, whose figures mean nothing"


def caption(session: Session) -> str:
    card, commit = session.card, (BUILD.parent / "commit").read_text().strip()
    opening = f"{REHEARSAL}: " if session.is_rehearsal else ""
    return (
        f"*{opening}{card.name} with {card.memory / 2**30:.0f} GiB, driver {card.driver}, "
        f"{len(session.cpus)} CPUs; commit {commit}; {datetime.date.today()}.*"
    )


def run_part(name: str, card: Card, options: argparse.Namespace) -> bool:
    print(f"\n{name}:", flush=True)
    results: Path = options.results
    with (
        tempfile.TemporaryDirectory(dir=options.folder, prefix="outcore-gpu-") as folder,
        (results / f"{name}.log").open("w", buffering=1) as log,
    ):
        session = Session(card, Path(folder).resolve(), log, options.seconds, options.rehearsal)
        table = Table(results / f"{name}.md", caption(session), not options.rehearsal)
        with table.case("the rest of this part"):
            PARTS[name](session, table)
    return table.is_good


def record(tables: list[Path]) -> None:
    page = PAGE.read_text()
    for table in tables:
        if REHEARSAL in table.read_text():
            sys.exit(f"{table}: a rehearsal's figures do not go into {PAGE}")
        page = with_table(page, table.stem, table.read_text())
    PAGE.write_text(page)
    print(f"{PAGE} has new tables: {', '.join(table.stem for table in tables)}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    results = ROOT / "dist" / "gpu-results"
    parser.add_argument("--results", type=Path, default=results, help="for each table and log")
    parser.add_argument("--record", action="store_true", help="only copy the results' tables")
    parser.add_argument("--folder", default="/var/tmp", help="for the inputs and for scratch")
    parser.add_argument("--seconds", type=float, default=450, help="after which a part is cut off")
    parser.add_argument("--rehearsal", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}: choose from {', '.join(PARTS)}")
    options.parts = options.parts or list(PARTS)
    return options


def main() -> int:
    options = parse_options()
    tables = [options.results / f"{name}.md" for name in options.parts]
    if options.record:
        if not any(table.exists() for table in tables):
            sys.exit(f"{options.results}: it holds no table")
        record([table for table in tables if table.exists()])
        return 0
    for name in options.parts:
        with_table(PAGE.read_text(), name, "")  # A missing place must show before the work.
    try:
        card = Card()
    except Failure as failure:
        sys.exit(f"There is no GPU to check: {failure}")
    options.results.mkdir(parents=True, exist_ok=True)
    wanting = []
    for name, table in zip(options.parts, tables, strict=True):
        wanting += [] if run_part(name, card, options) else [name]
        if not options.rehearsal:
            record([table])
    print(f"\nParts with a failure or a missed target: {', '.join(wanting) or 'none'}")
    return 1 if wanting else 0


if __name__ == "__main__":
    sys.exit(main())
