"""Progress on standard error: one line that changes, or a log of lines in a batch job."""

import sys
from datetime import timedelta

LIVE_INTERVAL = timedelta(seconds=0.5)
LOG_INTERVAL = timedelta(seconds=30)


class Progress:
    def __init__(self) -> None:
        # A notebook's stream is no terminal, but it rewrites a line as one does.
        in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        is_terminal = getattr(sys.stderr, "isatty", bool)()
        self._is_live = in_notebook or is_terminal
        self.interval = LIVE_INTERVAL if self._is_live else LOG_INTERVAL
        self._width = 0

    def show(self, line: str) -> None:
        if self._is_live:
            self._width = max(self._width, len(line))
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
