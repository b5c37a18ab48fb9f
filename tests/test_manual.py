"""The notebooks and the examples of the manual run, and print what the manual shows."""

import re
import shutil
from pathlib import Path

import manual
import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient

import gating
from docs import flags
from gating.diagnostics.cause import REGISTRY as CAUSES
from trials import held_out as real_log_trials

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))]


def forget_added_causes():
    CAUSES[:] = [own for own in CAUSES if own.__module__.startswith("gating.")]


@pytest.mark.parametrize("page", [*filter(manual.has_examples, PAGES)], ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, request):
    if page.stem == "own-filter" and not shutil.which("c++"):
        pytest.skip("needs a C++ compiler")
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    request.addfinalizer(forget_added_causes)
    for step in manual.steps(page, names):
        printed += step.printed
        assert step.shown is None or manual.agrees(step.printed, step.shown), step.printed
        assert not step.picture or plt.get_fignums()
        plt.close("all")
    assert printed
    for name, test in names.items():
        if name.startswith("test_") and not test.__code__.co_argcount:
            test()


def test_shown_output_may_skip_text_but_not_change_it():
    assert manual.agrees("q = 1.5;\n  std = 2\n", "q = 1.5; … 2")
    assert not manual.agrees("q = 1.5; std = 2", "q = 1.6; …")
    assert not manual.agrees("q = 1.5; std = 2", "q = 1.5;")


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_without_warnings(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert outputs
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]


def test_the_example_model_is_the_filter_that_the_trials_start_from(data):
    model, z, _, options = real_log_trials.problem(data, "GNSS")
    path = ROOT / "examples/gnss.toml"
    with pytest.warns(gating.GatingWarning, match="GPS time"):
        rows = gating.read_measurements(data / "gnss/rover_1Hz_spp.pos", path)
    ours, theirs = (
        gating.estimate(gating.load_model(path), rows, gate=0.999),
        gating.estimate(model, z, **options),
    )
    assert ours.x[:, 2:] == pytest.approx(theirs.x[:, 2:], abs=0.01)  # positions have another origin


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs/reference/api.md").read_text(encoding="utf-8")
    for module in (gating, *(getattr(gating, name) for name in gating._MODULES)):
        assert [name for name in module.__all__ if not re.search(rf"`{name}\b", page)] == []


def test_the_table_of_flags_is_that_of_the_commands():
    assert flags.table().strip() in (ROOT / "docs/reference/command-line.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings]


def test_toml_examples_load(tmp_path):
    pages = dict.fromkeys(["reference/files", "guides/ros"], gating.load_model)
    pages |= dict.fromkeys(["guides/studies", "reference/scenarios"], gating.load_scenario)
    for name, load in pages.items():
        blocks = re.findall(
            r"^```toml\n(.*?)^```", (ROOT / f"docs/{name}.md").read_text(encoding="utf-8"), re.S | re.M
        )
        assert blocks
        for block in blocks:
            (tmp_path / "example.toml").write_text(block)
            load(tmp_path / "example.toml")
