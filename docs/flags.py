"""Write the manual's table of flags from the commands themselves: python -m docs.flags"""

import re
from collections import defaultdict
from pathlib import Path

from typer.main import get_command

from gating.cli import app

PAGE = Path(__file__).parent / "reference/command-line.md"


def table():
    """A row for each set of commands, with the flags that just those take."""
    takers, rows = defaultdict(list), defaultdict(list)
    for name, command in get_command(app).commands.items():
        for flag in (own for param in command.params for own in (*param.opts, *param.secondary_opts)):
            takers[flag] += [name] * flag.startswith("--")
    for flag, names in takers.items():
        rows[tuple(names)] += [f"`{flag}`"]
    lines = (
        f"| {', '.join(names)} | {', '.join(rows[names])} |" for names in sorted(rows, key=len)[::-1] if names
    )
    return "\n".join(["| Commands | Flags |", "|---|---|", *lines])


if __name__ == "__main__":
    PAGE.write_text(
        re.sub(r"(?<=## Flags\n\n).*?(?=\n\n)", lambda _: table(), PAGE.read_text(), count=1, flags=re.S)
    )
