"""``gating compare``, and the baselines and bounds of ``track`` and ``simulate``."""

import json
from pathlib import Path

from gating.simulation.scenario import shipped


def test_two_folders(cli):
    for folder, std in (("a", 4), ("b", 2)):
        Path(folder).mkdir()
        for seed in range(3):
            cli(f"simulate mistuned --seed {seed} --out log.csv --force")
            cli(f"filter log.csv --q 0.5 --std {std} --out {folder}/{seed}.csv")
    found = json.loads(cli("compare a b --json", code=1))
    assert found["status"] == "worse"
    assert [(own["log"], own["replay"]) for own in found["rows"]] == [(f"{k}.csv", True) for k in range(3)]
    assert cli("compare b/0.csv a/0.csv --json")["status"] == "better"
    cli("compare a b --report r.html", code=1)
    assert Path("r.html").read_text(encoding="utf-8").count("<img") == 4
    Path("b/1.csv").unlink()
    assert "1.csv" in cli("compare a b", code=2)


def test_track_and_simulate_take_a_baseline(cli):
    cli("simulate crossing --out scans.csv --baseline scene.json --update-baseline")
    assert cli("simulate crossing --baseline scene.json --json")["worse"] == []
    cli("simulate mistuned --baseline one.json --update-baseline")
    assert cli("simulate mistuned --baseline one.json --json")["worse"] == []
    track = "track scans.csv --q 0.05 --birth-speed 12 --baseline tracks.json"
    cli(f"{track} --std 3 --update-baseline")
    cli(f"{track} --std 3.05")
    assert json.loads(cli(f"{track} --std 1 --json", code=1))["worse"]


def test_a_scenario_may_bound_a_metric(cli):
    text = shipped()["crossing"].read_text(encoding="utf-8").partition("[expected]")[0]
    gospa = cli("simulate crossing --json")["metrics"]["gospa"]
    for bound, code in ((2 * gospa, 0), (gospa / 2, 1)):
        Path("s.toml").write_text(f"{text}\n[expected]\nat_most = {{ gospa = {bound} }}\n", encoding="utf-8")
        assert ("FAILED" in cli("simulate s.toml", code=code)) == code
        assert ("FAILED" in cli("simulate s.toml --runs 2", code=code)) == code


def test_improve_does_not_take_many_targets_for_one(cli):
    cli("simulate crossing --out z.csv")
    cli("tune z.csv --birth-speed 12 --white --out m.toml")
    cli("improve z.csv --model m.toml --out better.toml")
    assert cli("track z.csv --model better.toml --json")["tracks"] == 3
