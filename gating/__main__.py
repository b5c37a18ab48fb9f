"""``gating`` and ``python -m gating``."""

import gc
import signal
import sys


def main() -> None:
    """Run the command line. SIGTERM unwinds it as Ctrl-C does, so that no half-written file stays."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(100_000)  # importing and compiling make millions of objects, and little garbage
    try:
        from gating.cli import app

        app(prog_name="gating")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        gc.freeze()  # which spares a last search through them


if __name__ == "__main__":
    main()
