import sys
import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pytest
from sqlalchemy import select

from marqab.crawlers import tab
from marqab.crawlers.collector import Collector
from marqab.crawlers.urls import parse_target
from marqab.crawlers.visit import Visit
from marqab.crawlers.youtube import api
from marqab.post import now
from marqab.settings import Settings
from marqab.storage.tables import posts
from tests.crawlers.standin import Site, youtube


@pytest.fixture(scope="module")
def standin_server(tmp_path_factory, chromium):
    if sys.platform == "win32":
        pytest.skip("the stand-in browser is a shell script")
    with Site(tmp_path_factory.mktemp("site"), chromium) as site:
        yield site


@pytest.fixture
def site(standin_server, configure, monkeypatch):
    """An empty site, with the settings pointed at it."""
    vars(standin_server).update(vars(Site(standin_server.folder, standin_server.chromium)))
    configure(browser=standin_server.browser, pace=0, youtube_key=youtube.KEY)
    configure(allow_private_addresses=True)
    monkeypatch.setattr(api, "API", f"{standin_server.address}/youtube/v3")
    monkeypatch.setattr("marqab.crawlers.x.api.API", f"{standin_server.address}/2")
    monkeypatch.setattr("marqab.crawlers.graph_api.API", f"{standin_server.address}/graph")
    monkeypatch.setattr("marqab.crawlers.news.fetcher._sites", {})
    return standin_server


@pytest.fixture
def impatient(monkeypatch):
    """For tests in which a page never gives what it promised."""
    monkeypatch.setattr(tab, "PATIENCE", 1.0)


@dataclass
class Basket:
    """A visit's host that only keeps what it is given."""

    captures: dict = field(default_factory=dict)
    holds: list = field(default_factory=list)
    slept: float = 0

    def deliver(self, captures, report):
        self.captures |= {capture.id: capture for capture in captures}

    def permit(self, report):
        return 20

    def reserve(self, posts):
        return posts

    def hold(self, until):
        self.holds.append(until)
        time.sleep(max(0, (until - now()).total_seconds()))

    def sleep(self, seconds):
        self.slept += seconds

    @property
    def parents(self):
        return {capture.id: capture.parent_id for capture in self.captures.values()}


@pytest.fixture(scope="module")
def collectors(tmp_path_factory):
    """One browser serves all of a module's tests."""
    home, opened = tmp_path_factory.mktemp("home"), {}

    def collector(settings: Settings, platform):
        if platform not in opened:
            # A thread can drive only one Playwright at a time.
            while opened:
                opened.popitem()[1].close()
            opened[platform] = Collector(settings, platform)
        opened[platform].settings = settings.model_copy(update={"home": home})
        if platform not in ("facebook", "x") or settings.x_token or settings.meta_token:
            opened[platform].close()
        return opened[platform]

    yield collector
    for each in opened.values():
        each.close()


@pytest.fixture
def visit(site, settings, collectors):
    """`report, basket = visit(url)`"""

    links = {}

    def run(address, **options):
        target, basket = parse_target(address), Basket()
        collector = collectors(settings, target.platform)
        collector._links = links
        return collector.run(Visit(target, basket, **options)), basket

    return run


class Shelf(list):
    """A sink that only keeps what it is sent."""

    send = list.extend


@pytest.fixture
def clock(monkeypatch):
    """`clock(minutes=5)` moves Marqab's time on."""
    ahead = [timedelta()]

    class Later(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.now(zone) + sum(ahead, timedelta())

    monkeypatch.setattr("marqab.post.datetime", Later)
    return lambda **time: ahead.append(timedelta(**time))


def stored_parents(store):
    with store.read() as connection:
        return {row.id: row.parent_id for row in connection.execute(select(posts))}
