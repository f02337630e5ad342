import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from castgan.imaging.files import write_image
from castgan.imaging.radiograph import Radiograph
from castgan.review.order import anatomy_removed
from castgan.review.page import Review
from castgan.simulation.fields import blur
from castgan.simulation.phantom import draw_phantom

HOSTILE = "=<img src=x onerror=alert(1)><!--<script>#é.PNG"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def test_erased_anatomy_is_more_suspect_than_a_removed_cast(wrist, cast_wrist):
    healed = draw_phantom(np.random.default_rng(0), 400, None).image
    smudged = np.where(np.abs(wrist - healed) > 0.04, healed, wrist)
    assert anatomy_removed(wrist, wrist) == 0
    assert min(anatomy_removed(cast_wrist, smudged), anatomy_removed(cast_wrist, blur(wrist, 2))) > anatomy_removed(
        cast_wrist, wrist
    )


def test_the_page_in_a_browser(castgan, browser, wrist, cast_wrist, tmp_path):
    for name, grey in {HOSTILE: cast_wrist, "free.png": wrist}.items():
        write_image(tmp_path / "in" / name, Radiograph(np.rint(255 * grey).astype(np.uint8)))
    (tmp_path / "in" / "empty.png").touch()
    castgan("suppress", tmp_path / "in", tmp_path / "out", status=1)
    assert (
        castgan("suppress", tmp_path / "in", tmp_path / "out", "--report", "--json", status=1).json["already_done"] == 2
    )

    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url.partition(":")[0]))
    for event in ("dialog", "pageerror", "requestfailed"):
        page.on(event, events.append)
    page.goto((tmp_path / "out" / "report.html").as_uri())
    assert page.inner_text("#name") == HOSTILE
    assert page.eval_on_selector_all("img", "images => images.map(image => image.naturalHeight)") == [400] * 3

    shots = [page.screenshot()]
    page.mouse.move(500, 400)
    for act in (
        lambda: page.keyboard.press("Space"),
        lambda: page.mouse.wheel(0, -100),
        lambda: page.fill("#contrast", "2"),
    ):
        act()
        shots.append(page.screenshot())
    assert len(set(shots)) == 4
    (view,) = set(page.eval_on_selector_all("img", "images => images.map(image => getComputedStyle(image).transform)"))
    assert view.startswith("matrix(1.25")

    page.keyboard.press("ArrowDown")
    assert page.inner_text("#reason") == "failed: the file is empty"
    page.keyboard.press("ArrowDown")
    assert (page.inner_text("#name"), page.is_visible("#removed")) == ("free.png", False)
    assert set(events) == {"file"}

    castgan("suppress", tmp_path / "in", tmp_path / "out", "--strength", 0.5, status=1)
    assert not (tmp_path / "out" / "report.html").exists()


def test_5000_rows_are_sorted_and_load_only_the_pictures_in_view(browser, tmp_path):
    review = Review(tmp_path)
    review.pictures.mkdir()
    for number in range(5000):
        (review.pictures / f"{number}.json").write_text(str(number * 37 % 5000))
    common = {"status": "suppressed", "reason": "", "cast_probability": None}
    review.close([{"image": f"{number * 37 % 5000}.png", "key": str(number)} | common for number in range(5000)])
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request))
    page.goto(review.page.as_uri())
    assert (page.inner_text("#name"), page.locator("#list option").count(), len(requests)) == ("4999.png", 5000, 4)
