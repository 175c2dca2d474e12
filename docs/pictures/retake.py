"""Retakes the manual's pictures on the demo. Run it with the Python of `make setup`."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

DOCS = Path(__file__).parents[1]
DEMO = [sys.executable, "-u", "-m", "marqab", "demo", "--port", "0", "--no-open"]


def save(picture: bytes, path: Path) -> None:
    """With a palette, a picture takes a third of the space."""
    colours = Image.open(io.BytesIO(picture)).convert("RGB")
    colours.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path)


def crop(page: Page, last: str) -> bytes:
    """From the page's heading to the end of that element, without the menu."""
    main, heading, end = (page.locator(each).first.bounding_box() for each in ("main", "h1", last))
    assert main and heading and end
    top = heading["y"] - 12
    height = end["y"] + end["height"] + 10 - top
    area = {"x": main["x"], "y": top, "width": main["width"], "height": height}
    return page.screenshot(clip=area, full_page=True)


def take_all(page: Page, link: str) -> None:
    site = link.partition("/enter/")[0]
    page.goto(link)
    surge = page.locator("#alerts a[href^='/alerts/']").first
    surge.wait_for(timeout=300_000)
    alert = surge.get_attribute("href")
    page.set_viewport_size({"width": 1680, "height": 1100})
    save(page.screenshot(), DOCS / "overview.png")

    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(f"{site}/review")
    page.locator("#standing button").click()
    page.wait_for_url(re.compile(r"/review/\d+"))
    pictures = {
        "sources": ("/sources", "main .card"),
        "overview": ("/", "main .stats"),
        "alert": (alert, "main section.card:has(h2)"),
        "desk": (page.url.removeprefix(site) + "/label", ".answers"),
        "report": ("/report", "#quoting"),
    }
    for language in ("en", "fr", "ar"):
        for name, (path, last) in pictures.items():
            page.goto(f"{site}{path}?lang={language}")
            if name == "desk":
                page.locator("fieldset:visible").wait_for()
            save(crop(page, last), DOCS / "pictures" / f"{name}-{language}.png")


if __name__ == "__main__":
    with subprocess.Popen(
        DEMO, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as demo:
        try:
            link = next(line.strip() for line in demo.stdout if "/enter/" in line)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                take_all(browser.new_page(), link)
        finally:
            demo.terminate()
