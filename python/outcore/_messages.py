"""The library's messages name an option as `--max-iterations`. Here it becomes a keyword."""

import os
import re

FLAGS = (
    "dry-run keep-unconverged directed undirected unweighted zero-edges no-zero-edges radians "
    "line-integrals truncated gradient"
)
VALUED = (
    "memory scratch threads device device-memory gpus precision tile checkpoint method tol "
    "preconditioner max-iterations restart x0 modes format columns source damping vertices shots "
    "top expect observable amplitudes state max-turns steps every first-step depth set in out "
    "pivoting initial-state parameters noise trajectories partial personalization "
    "angles arc center center-row detector-distance filter flat flat-level iterations pixel size "
    "slices source-distance voxel"
)
CHOICES = (
    "single double mixed cholesky lu ldlt sparse cg bicgstab gmres minres none jacobi ilu amg "
    "edges names edge-rows adjlist metis matrix floyd-warshall dijkstra"
)
NUMBER = r"-?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?|inf|nan)(?!,\d)"
OPTION = (
    rf"(?<![^ (])--(?P<name>{'|'.join((FLAGS + ' ' + VALUED).split())})(?![\w-])"
    rf"(?: (?:(?P<key>\w+)=(?P<value>[A-Z]+(?:\.npy)?)|(?P<number>{NUMBER})"
    rf"|(?P<text>{'|'.join(CHOICES.split())}|[A-Z\d]+(?:\[?,[A-Z\d]+\]?)+))(?![\w-]))?"
)
# A message shows what it has read either in quotes, or on lines of their own.
SHOWN = r'"[^"\n]*"|\n.*'

_callers_texts: set[str] = set()


def protect(text: str) -> None:
    """Notes a file's name, or other text of the caller's, that a message may repeat."""
    if "--" in text:
        _callers_texts.add(text)


def as_keyword(match: re.Match[str]) -> str:
    if not (option := match["name"]):
        return match[0]
    keyword = {"in": "inputs"}.get(option, option.replace("-", "_"))
    if option in FLAGS.split():
        return f"{keyword}=True{match[0][len(option) + 2 :]}"
    if match["key"]:
        return f'{keyword}={{"{match["key"]}": {match["value"]}}}'
    return f'{keyword}="{match["text"]}"' if match["text"] else f"{keyword}={match['number'] or ''}"


def in_python(message: bytes) -> str:
    texts = map(re.escape, sorted(_callers_texts, key=len, reverse=True))
    return re.sub("|".join([*texts, SHOWN, OPTION]), as_keyword, os.fsdecode(message))
