"""The `semilep` command."""

import signal
import sys

from . import _native


def main() -> int:
    # As in the binary, Ctrl-C ends the process until a subcommand takes it over.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command_line(["semilep", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
