"""The command line.

Help must appear at once, so a module that declares options imports NumPy, and all that needs it,
only inside its command.
"""


def main() -> None:
    import atexit
    import gc
    import signal
    import sys

    # Imports make many objects and little garbage.
    gc.set_threshold(50_000)
    # Python's last collections would go through all of the compiler's objects, for nothing.
    atexit.register(gc.freeze)
    # Leave by way of the `finally` blocks, which remove half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        from logitry.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
