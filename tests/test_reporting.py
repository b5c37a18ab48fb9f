import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from playwright.sync_api import sync_playwright

import gating as g
from gating.plots.narrow import narrow
from gating.presenting.results import pages_of
from trials.simulate import positions

NAME = r'<img src=x onerror="document.title=1">$\bad{$ 漢'


def test_the_page_in_a_browser(tmp_path):
    browser_path = shutil.which("chromium")
    if browser_path is None and "GATING_BROWSER_TEST" not in os.environ:
        pytest.skip("chromium is not on PATH")
    z, t = positions(np.random.default_rng(0), 400, r=30), np.arange(400)
    model = g.Model(g.ConstantVelocity(2, 0.5), {NAME: g.Position(std=2), "other": g.Position(std=5.5)})
    g.report(
        g.estimate(model, {NAME: (t[::2], z[::2]), "other": (t[1::2], z[1::2])}),
        tmp_path / "r.html",
        title=NAME,
    )
    with sync_playwright() as playwright:
        page, fetched = playwright.chromium.launch(executable_path=browser_path).new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((tmp_path / "r.html").as_uri())
        assert page.title() == NAME
        assert page.inner_text("h1").startswith("Inconsistent")
        assert NAME in "".join(page.locator("h2").all_inner_texts())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert [url for url in fetched if not url.startswith("data:")] == [(tmp_path / "r.html").as_uri()]
        for width, beside in ((1280, True), (375, False)):
            page.set_viewport_size({"width": width, "height": 800})
            words, picture = (
                page.locator(f"section > {tag}").first.bounding_box() for tag in ("div", "picture")
            )
            assert (picture["x"] > words["x"] + words["width"]) == beside
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            shown = page.locator("img").first
            page.wait_for_function("() => [...document.images].every(image => image.complete)")
            assert (
                shown.evaluate("image => image.naturalWidth") < 800
            ) != beside  # a phone has its own layout


def test_a_report_cannot_replace_data(tmp_path):
    (path := tmp_path / "log.csv").write_text("nis\n1\n")
    with pytest.raises(g.GatingError, match="HTML"):
        g.report(g.Innovations.from_nis(np.ones(50), 1), path)
    assert path.read_text() == "nis\n1\n"


def test_many_results_have_an_overview_and_the_worst_in_full():
    nis = np.random.default_rng(0).chisquare(2, 500)
    overview, *shown = pages_of({k: g.Innovations.from_nis(k * nis, 2) for k in range(1, 7)}, None)
    assert [row[0] for row in overview.parts[0].table[1]] == list("654321")
    assert [page.name for page in shown] == list("6543")


def test_a_study_with_many_findings_is_inconsistent_though_most_runs_pass():
    study = g.monte_carlo(g.load_scenario("straight"), 20, workers=1)
    for flagged, status in ((0.05, "consistent"), (0.4, "inconsistent")):
        result = replace(study.results[0], verdicts={"consistent": 1 - flagged, "drift": flagged})
        assert pages_of(replace(study, results=(result,)), None)[0].status == status


def test_a_phones_pictures_have_large_letters_and_a_legend_clear_of_the_data():
    z, long = positions(np.random.default_rng(0), 200, r=30), "a sensor with a name that is far too long"
    model = g.Model(g.ConstantVelocity(2, 0.5), {long: g.Position(std=2)})
    results = g.estimate(model, z, gate=0.99), g.tune(model, z, robust=False)
    pictures = [part.picture for own in results for part in pages_of(own, None)[0].parts if part.picture]
    assert len(pictures) > 4
    for picture in pictures:
        figure = Figure(layout="constrained")
        picture.draw(ax := figure.add_subplot())
        narrow(ax)
        figure.draw_without_rendering()
        points = [own.get_fontsize() for own in figure.findobj(Text) if own.get_text() and own.get_visible()]
        assert min(points) / 72 * 358 / figure.get_figwidth() >= 10
        box = figure.legends[0].get_window_extent()
        assert box.y0 >= ax.get_window_extent().y1
        assert 0 <= box.x0 < box.x1 <= figure.bbox.width
