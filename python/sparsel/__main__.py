"""The `sparsel` command."""

import signal
import sys

from ._native import command


def main() -> None:
    """Runs the command with this process's arguments, and exits with its status."""
    # Python's own handler would only set a flag that nothing reads while the command runs.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(command(["sparsel", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
