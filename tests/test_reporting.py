import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from simulate import positions

import gating as g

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
        assert NAME in page.inner_text("h2")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert [url for url in fetched if not url.startswith("data:")] == [(tmp_path / "r.html").as_uri()]
        for width, beside in ((1280, True), (375, False)):
            page.set_viewport_size({"width": width, "height": 800})
            words, picture = (page.locator(f"section > {tag}").first.bounding_box() for tag in ("div", "img"))
            assert (picture["x"] > words["x"] + words["width"]) == beside
            assert page.evaluate("document.documentElement.scrollWidth") <= width
