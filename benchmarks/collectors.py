"""The browser collectors against the stand-in sites, with pacing off.

    python benchmarks/collectors.py [speed] [memory] [revisit] [--comments 2000] [--threads 200]

speed: whole threads in three languages, stored through the real model, beside a plain loop that
clicks, waits and reads the DOM. memory: one collector over many threads. revisit: the requests
for each new comment when a watch comes back, beside those of reading the whole thread again.
"""

import argparse
import multiprocessing
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from marqab.crawlers.profiles import find_browser
from marqab.crawlers.registry import BROWSERS
from marqab.crawlers.urls import parse_target
from marqab.settings import Settings
from tests.crawlers.standin import Site, facebook, x

LEAST_RATE, LEAST_RATIO, MOST_GROWTH = 200, 2.0, 1.15
MOST_REVISIT_SHARE, NEW_COMMENTS = 0.2, 20
_READ = """rows => rows.map(row =>
    [row.querySelector('a[href*=comment_id], a[href*=status]').href, row.textContent])"""
Parents = dict[str, str | None]


@contextmanager
def collection(home: Path, browser: Path, url: str, **options: Any) -> Iterator[Any]:
    from marqab.jobs.collecting import Collection
    from marqab.storage.opening import open_store
    from marqab.stream.direct import DirectSink
    from marqab.stream.process import Processor

    with open_store(Settings(home=home, browser=browser, pace=0, database_url=None)) as store:
        processor = Processor(store)
        processor.classifier()
        yield Collection(store, DirectSink(processor), parse_target(url), **options)


def marqab(home: Path, browser: Path, url: str) -> tuple[float, float, Parents]:
    """The times of starting the browser and of committing the last post, and what was stored."""
    from sqlalchemy import select

    from marqab.storage.tables import posts

    with collection(home, browser, url) as job:
        start = time.time()
        list(job.run())
        end = time.time()
        with job.store.read() as connection:
            rows = connection.execute(select(posts.c.id, posts.c.parent_id))
            return start, end, {row.id: row.parent_id for row in rows}


def plain_loop(browser: Path, url: str, seconds: float) -> tuple[float, int]:
    """It waits only for each response, with no sleeps, and stores nothing."""
    from playwright.sync_api import TimeoutError, sync_playwright

    target, found = parse_target(url), set[str]()
    start = last_new = time.perf_counter()
    with sync_playwright() as playwright:
        hidden = not BROWSERS[target.platform].needs_screen
        page = playwright.chromium.launch(executable_path=browser, headless=hidden).new_page()
        page.set_viewport_size({"width": 1280, "height": 1400})
        page.goto(target.url)
        steps = _facebook_steps(page) if target.platform == "facebook" else _x_steps(page)
        with suppress(TimeoutError):
            for rows in steps:
                if not found.issuperset(links := [link for link, _ in rows]):
                    found.update(links)
                    last_new = time.perf_counter()
                if time.perf_counter() - start > seconds or time.perf_counter() - last_new > 3:
                    break
    return last_new - start, len(found)


def _click(page: Any, button: Any) -> None:
    with page.expect_response(lambda response: "graphql" in response.url, timeout=5000):
        button.click(timeout=5000)


def _facebook_steps(page: Any) -> Iterator[list[Any]]:
    default, _, everything = facebook.LABELS["en"]["orderings"]
    page.get_by_text(default).click()
    _click(page, page.get_by_text(everything))
    buttons = page.locator('[role=dialog] [role=button]:has-text("View ")')
    while True:
        _click(page, buttons.first)
        yield page.locator("[role=article][aria-label]").evaluate_all(_READ)


def _x_steps(page: Any) -> Iterator[list[Any]]:
    buttons = page.locator("button[role=button]:visible", has_text=x.LABELS["en"]["gate"])
    while True:
        if buttons.count():
            _click(page, buttons.first)
        else:
            page.evaluate("scrollBy(0, innerHeight), new Promise(requestAnimationFrame)")
        yield page.locator("article").evaluate_all(_READ)


def memory_by_thread(home: Path, browser: Path, url: str, threads: int) -> list[float]:
    """Megabytes private to the collector, its driver and its browser, after each thread."""

    def megabytes() -> float:
        total = 0
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().uss
        return total / 1e6

    with collection(home, browser, url, limit=threads) as job:
        return [megabytes() for _, report in job.run() if report.outcome == "complete"]


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own, so that it does not share an interpreter with the site."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def speed(site: Site, folder: Path, platform: str, options: argparse.Namespace) -> bool:
    rates, whole = [], True
    for seed, site.language in enumerate(options.languages, options.seed):
        thread = site.add_thread(platform, options.comments, seed)
        before, home = len(site.times), folder / thread.id
        site.opened_at = None
        start, end, parents = apart(marqab, home, site.browser, thread.url)
        seconds, warm = end - start, end - site.opened_at
        rates.append(options.comments / seconds)
        right = sum(parents.get(c.id) == c.parent.id for c in thread.comments.values())
        whole &= parents == thread.parents
        print(
            f"{platform} {site.language}: {right} of {options.comments} with the right parent, "
            f"{len(site.times) - before} requests, {seconds:.1f} s, {rates[-1]:.0f} a second "
            f"({options.comments / warm:.0f} once the browser has started)"
        )
    loaded, site.language = len(site.media) + len(site.writes), "en"
    seconds, count = apart(plain_loop, site.browser, thread.url, options.plain_seconds)
    site.media.clear()
    ratio = median(rates) / (count / seconds)
    print(f"{platform} plain loop: {count} in {seconds:.1f} s, {count / seconds:.0f} a second")
    print(
        f"{platform}: {median(rates):.0f} a second (target {LEAST_RATE}), {ratio:.1f} times the "
        f"plain loop (target {LEAST_RATIO:.0f}), {loaded} media loads or writes (target 0)\n"
    )
    return whole and not loaded and median(rates) >= LEAST_RATE and ratio >= LEAST_RATIO


def memory(site: Site, folder: Path, platform: str, options: argparse.Namespace) -> bool:
    site.threads.clear()
    for seed in range(options.threads):
        site.add_thread(platform, 20, seed)
    arguments = (folder / platform, site.browser, f"{platform}:@dailynews", options.threads)
    sizes = apart(memory_by_thread, *arguments)
    quarter = len(sizes) // 4
    early, late = median(sizes[quarter : 2 * quarter]), median(sizes[-quarter:])
    print(
        f"{platform}: {len(sizes)} threads, {median(sizes[:quarter]):.0f} MB in the first quarter, "
        f"{early:.0f} in the second, {late:.0f} in the last (target {MOST_GROWTH} x the second)"
    )
    return len(sizes) >= options.threads and late <= early * MOST_GROWTH


def revisit(site: Site, folder: Path, platform: str, options: argparse.Namespace) -> bool:
    from marqab.jobs import scheduler, watches
    from marqab.storage.opening import open_store

    thread, requests = site.add_thread(platform, options.comments, options.seed), []
    unlimited = {"request_budget": {platform: 10**6}, "pace": 0, "database_url": None}
    settings = Settings(home=folder / thread.id, browser=site.browser, **unlimited)
    with open_store(settings) as store:
        watches.add_watch(store, settings, thread.url, "thread")
        for new in (0, NEW_COMMENTS, 0):
            thread.grow(new)
            watches.resume_watch(store, "thread")
            before = len(site.times)
            scheduler.run(store, settings, threading.Event(), None, [platform], until_idle=True)
            requests.append(len(site.times) - before)
        found = watches.get_watch(store, settings, "thread").collected - options.comments
    whole, again, idle = requests
    share = (again / max(found, 1)) / (whole / NEW_COMMENTS)
    print(
        f"{platform}: {whole} requests for the whole thread, {again} for a revisit that found "
        f"{found} of {NEW_COMMENTS} new comments, {idle} with nothing new; for each new comment, "
        f"{share:.2f} of a whole read's (target {MOST_REVISIT_SHARE})"
    )
    return share <= MOST_REVISIT_SHARE


def main() -> int:
    parts = {"speed": speed, "memory": memory, "revisit": revisit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help="default: all")
    parser.add_argument("--platforms", nargs="+", default=["facebook", "x"])
    parser.add_argument("--languages", nargs="+", default=["en", "ar", "fr"])
    parser.add_argument("--comments", type=int, default=2000)
    parser.add_argument("--threads", type=int, default=200)
    parser.add_argument("--plain-seconds", type=float, default=20, help="when to stop the loop")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not (browser := find_browser(Settings())):
        sys.exit("Install Chromium or Chrome, or set MARQAB_BROWSER.")
    with tempfile.TemporaryDirectory() as name, Site(Path(name), browser) as site:
        runs = [(parts[part], platform) for part in options.parts for platform in options.platforms]
        passed = [part(site, Path(name), platform, options) for part, platform in runs]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
