"""The command line.

Help must appear at once, so a module that declares options imports NumPy, and all that needs it,
only inside its command.
"""


def main() -> None:
    import signal
    import sys

    # Leave by way of the `finally` blocks, which remove half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        from logitry.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
