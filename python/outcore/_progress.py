"""The line of progress that a long call shows."""

import contextlib
import os
import sys

NOTEBOOKS = "ipykernel", "google.colab", "marimo"
WIDTH = 72


def is_watched() -> bool:
    """Whether `sys.stderr` goes to a terminal or a notebook."""
    with contextlib.suppress(AttributeError, ValueError):  # It may be None, or closed.
        return type(sys.stderr).__module__.startswith(NOTEBOOKS) or sys.stderr.isatty()
    return False


def show(line: bytes) -> None:
    """Replaces the line that was shown before. An empty one erases it."""
    if not is_watched():
        return
    width = WIDTH
    with contextlib.suppress(OSError, ValueError):
        # A line that wraps could not be overwritten.
        width = min(width, (os.get_terminal_size(sys.stderr.fileno()).columns or WIDTH) - 1)
    with contextlib.suppress(OSError, ValueError):  # A lost terminal does not end the work.
        # A notebook obeys a carriage return, but no code for erasing.
        text = line.decode(errors="replace")[:width].ljust(width)
        sys.stderr.write(f"\r{text}" if line else f"\r{text}\r")
        sys.stderr.flush()
