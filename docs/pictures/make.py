"""Draw the guides' pictures from their own examples.

Run: PYTHONPATH=tests python -m docs.pictures.make [README tuning ...]

The README's picture needs the public data in GATING_DATA.
"""

import contextlib
import io
import os
import sys
import tempfile
from pathlib import Path

import manual
import matplotlib.pyplot as plt
from PIL import Image

import gating as g
from gating.plots.style import BLUE, GREY, RED
from trials import real_logs

HERE = Path(__file__).resolve().parent
GUIDES = ("tuning", "verdict", "improving", "ros", "tracking", "regression", "studies")


def save(path):
    """The current figure, with few colours so that the file is small."""
    plt.savefig(png := io.BytesIO(), dpi=110)
    Image.open(png).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def guide(name):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for step in manual.steps(page := min(HERE.parent.glob(f"*/{name}.md")), {}):
            if step.picture:
                save(page.parent / step.picture)
            plt.close("all")


def front_page():
    """For each real log, the share of the truth inside the 95% ellipse, before and after `tune`."""
    rows = []
    for log in real_logs.every(Path(os.environ["GATING_DATA"])):
        fits = (g.tune(log.guess, log.z, white=white, **log.given).model for white in (True, False))
        rows.append((*(100 * real_logs.score(log, own).inside for own in (log.guess, *fits)), log.name))
    guess, plain, tuned, names = zip(*sorted(rows), strict=True)
    ax = plt.subplots(figsize=(7.8, 4.2), layout="constrained")[1]
    ax.hlines(names, guess, tuned, color=GREY, linewidth=1, zorder=1)
    ax.plot(plain, names, "x", color=RED, label="plain maximum likelihood")
    ax.plot(guess, names, "o", color=GREY, label="a first guess")
    ax.plot(tuned, names, "o", color=BLUE, label="after gating tune")
    ax.axvline(95, color="black", linestyle=":", linewidth=1, label="honest")
    ax.set_xlabel("true positions inside the claimed 95% ellipse (%)")
    ax.spines[["top", "right"]].set_visible(False)
    plt.figlegend(loc="outside upper center", ncols=4, frameon=False)
    save(HERE / "real-logs.png")
    plt.close("all")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("README", *GUIDES):
        front_page() if name == "README" else guide(name)
