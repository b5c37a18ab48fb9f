"""``gating improve``."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gating as g

READ = "--time stamp --time-unit ms --columns a,b"


def boat(seed, spells=4):
    rng = np.random.default_rng(seed)
    push = np.tile(np.repeat([0.05, 3.0], [60, 20]), spells)[:, None]
    truth = np.cumsum(np.cumsum(push * rng.normal(size=(len(push), 2)), axis=0), axis=0)
    z = truth + rng.normal(0, 2, truth.shape)
    frame = pd.DataFrame({"stamp": 1000 * np.arange(len(z)), "a": z[:, 0], "b": z[:, 1], "boat": seed})
    return frame, truth


def test_filter_track_and_simulate_take_what_it_writes(cli):
    boat(0)[0].to_csv("z.csv", index=False)
    text = cli(f"improve z.csv {READ} --out m.toml --report r.html")
    assert "modes" in text
    assert "Before:" not in text
    assert isinstance(g.load_model("m.toml").motion, g.Switching)
    assert "What was tried" in Path("r.html").read_text(encoding="utf-8")

    cli("tune z.csv --out plain.toml " + READ)
    plain, rich = (cli(f"filter z.csv --model {own}.toml --json")["runs"][0] for own in ("plain", "m"))
    assert rich["log_likelihood"] > plain["log_likelihood"] + 30
    assert cli("track z.csv --model m.toml --birth-speed 30 --json")["tracked"] > 0.85 * 320
    cli("simulate m.toml --duration 50 --out made.csv")
    assert len(pd.read_csv("made.csv")) == 50


def test_groups_are_pooled_and_a_fixed_accuracy_is_kept(cli):
    pd.concat([boat(seed, 2)[0] for seed in (1, 2)]).to_csv("z.csv", index=False)
    result = cli(f"improve z.csv {READ} --by boat --std 2 --fit-r fixed --holdout 0 --out m.toml --json")
    found = result["improvement"]
    assert (result["by"], found["held_out"]) == ("boat", None)
    assert "modes" in found["added"][0]
    assert "No accuracy was stated" not in " ".join(found["notes"])
    np.testing.assert_allclose(g.load_model("m.toml").sensors["sensor"].cov, 4 * np.eye(2))
    assert len(cli("filter z.csv --model m.toml --json")["runs"]) == 2


def test_a_reference_shows_an_offset_that_the_log_cannot(cli):
    frame, truth = boat(3, 3)
    frame.assign(a=frame.a + 10).to_csv("z.csv", index=False)
    pd.DataFrame({"stamp": frame.stamp, "x": truth[:, 0], "y": truth[:, 1]}).to_csv("x.csv", index=False)
    flags = "--q 2.25 --fit-q fixed --no-robust --reference x.csv --reference-columns time=stamp"
    cli(f"improve z.csv {READ} {flags} --out m.toml --report r.html")
    np.testing.assert_allclose(g.load_model("m.toml").sensors["sensor"].offset, [10, 0], atol=1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "needs 80"),
        ("--holdout 1", "--holdout"),
        ("--fit-q fixed", "needs a value"),
        ("--bound x", "--bound"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(cli, flags, message):
    boat(0, 1)[0].to_csv("z.csv", index=False)
    assert message in cli(f"improve z.csv {READ} --out m.toml {flags}", code=2)
    assert not Path("m.toml").exists()


def test_the_command_that_it_prints_keeps_a_wild_row_out(cli):
    frame, truth = boat(0, 2)
    frame.loc[50, "a"] += 1e6
    frame.to_csv("z.csv", index=False)
    command = cli(f"improve z.csv {READ} --std 2 --holdout 0 --out m.toml").partition("Run it with: gating ")[
        2
    ]
    cli(f"{command} --out x.csv")
    assert abs(pd.read_csv("x.csv").x - truth[:, 0]).max() < 100
