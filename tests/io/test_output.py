"""Output is whole or absent, and harms nothing."""

import numpy as np
import pandas as pd
import pytest

from gating.errors import GatingError
from gating.io.output import claim


def test_an_input_is_safe_under_any_name(tmp_path):
    source, link = tmp_path / "in.csv", tmp_path / "link.csv"
    source.write_text("data")
    link.symlink_to(source)
    with pytest.raises(GatingError, match="is an input"):
        claim(link, force=True, inputs=[source])


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def fail():
        with claim(path, force=True).open() as file:
            file.write("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(GatingError, match="No space"):
        fail()
    assert [(own.name, own.read_text()) for own in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    destination = claim(tmp_path / "out.csv")
    destination.path.write_text("theirs")
    with pytest.raises(GatingError, match="--force"):
        destination.write_csv(pd.DataFrame({"x": [1]}))
    assert destination.path.read_text() == "theirs"


def test_text_cannot_run_as_a_formula(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "-12", "\x1b[31m"], "x": [-1.5, 0, 1]})
    claim(tmp_path / "out.csv").write_csv(frame)
    assert (tmp_path / "out.csv").read_text() == "'=name,x\n'=1+1,-1.5\n-12,0\n\\x1b[31m,1\n"


def test_a_long_table_of_every_kind_comes_back_as_it_was(tmp_path):
    rng, count = np.random.default_rng(0), 50_000
    frame = pd.DataFrame(
        {
            "t": pd.date_range("2020-01-01", periods=count, freq="100ms", unit="ns"),
            "x": np.r_[np.nan, np.inf, rng.normal(size=count - 2) * 10.0 ** rng.integers(-30, 30, count - 2)],
            "line": np.arange(count),
            "accepted": rng.random(count) < 0.5,
            "name": rng.choice(["gps", 'a "b", c', "größe"], count),
        }
    )
    for own in (frame, frame.assign(name="gps")):
        claim(tmp_path / "a.csv", force=True).write_csv(own)
        found = pd.read_csv(tmp_path / "a.csv", parse_dates=["t"])
        pd.testing.assert_frame_equal(found.assign(t=found.t.dt.as_unit("ns")), own, check_exact=True)
