"""``python -m gating``."""

from gating.cli import main

main()
