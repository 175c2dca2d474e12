import re
import signal
import sys

import httpx
import pytest
from lxml import html

from marqab.labels import ARABIC_DIALECTS
from marqab.web.demo.sample import SAMPLE
from marqab.web.report.compose import SECTIONS
from tests.services.base import wait_until


def test_the_sample_has_every_dialect_and_arabizi():
    assert set(SAMPLE["dialects"]) == {*ARABIC_DIALECTS, "arabizi", "french", "english"}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_the_demo_catches_its_surge_and_leaves_nothing(start_marqab, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("MARQAB_DATABASE_URL", f"sqlite:///{tmp_path / 'real.db'}")
    monkeypatch.setenv("MARQAB_KAFKA", "127.0.0.1:1")
    demo = start_marqab("demo", "--port", 0, "--no-open")
    link = wait_until(
        lambda: re.search(r"(http\S+)/enter/\S+", demo.log.read_text("utf-8")), "the link", 180
    )

    with httpx.Client(base_url=link[1], follow_redirects=True, timeout=60) as client:
        overview = client.get(link[0]).text
        assert "Synthetic sample" in overview and 'class="line identity"' in overview
        assert "is surging in Evening debate" in client.get("/alerts").text
        report = html.fromstring(client.get("/report?period=all").text)
        shown = {section.get("id"): section.text_content() for section in report.iter("section")}
        assert set(SECTIONS) - set(shown) == {"analysis"}
        assert "one text 70 times" in shown["summary"] and "take our jobs" in shown["narratives"]
        wait_until(lambda: client.get("/api/v1/alerts?state=open").json(), "the surge", 180)
        overview = html.fromstring(client.get("/").text)
        titles = overview.xpath("//*[@id='alerts']//strong/text()")
        assert ["is surging in Election hashtags" in title for title in titles] == [True]
        # An alert in an hour's first second is on the chart once that hour has a post.
        wait_until(lambda: client.get("/").text.count('<a class="flag"') == 2, "both bells")

    demo.send_signal(signal.SIGINT)
    assert demo.wait(60) == 0
    assert not list(temporary.glob("marqab*"))
    assert not (tmp_path / "real.db").exists() and not (tmp_path / "home").exists()
