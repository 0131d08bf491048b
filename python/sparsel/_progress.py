"""A progress bar on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

ProgressCallback = Callable[[str, int, int], None]
"""Called about ten times a second with the stage name, completed steps and total steps."""

_DISPLAY_DELAY_SECONDS = 1.0
_BAR_WIDTH = 20


@contextmanager
def open_progress_callback(progress: bool | ProgressCallback | None) -> Iterator[ProgressCallback | None]:
    """Yields the progress callback, or `None`. By default a bar is drawn in terminals and notebooks."""
    if progress is None:
        progress = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    if callable(progress) or not progress:
        yield progress or None
        return
    start_time = time.monotonic()
    previous_line = ""

    def write_line(line: str, end: str = "") -> None:
        nonlocal previous_line
        if line != previous_line:
            print("\r" + line.ljust(len(previous_line)), end=end, file=sys.stderr, flush=True)
            previous_line = line

    def draw_bar(stage: str, completed_steps: int, total_steps: int) -> None:
        elapsed_seconds = time.monotonic() - start_time
        if elapsed_seconds >= _DISPLAY_DELAY_SECONDS:
            bar = "#" * (_BAR_WIDTH * min(completed_steps, total_steps) // max(total_steps, 1))
            write_line(f"{stage or 'preparing'} [{bar:<{_BAR_WIDTH}}] {elapsed_seconds:.0f} s")

    try:
        yield draw_bar
    finally:
        write_line("", end="\r")
