"""Checks of everything that Marqab depends on, each with its cure. None contacts a platform."""

import shutil
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from marqab.crawlers import profiles, revisits
from marqab.crawlers.labels import load_labels
from marqab.crawlers.registry import BROWSERS, PLATFORMS
from marqab.errors import MarqabError, require_extra
from marqab.jobs.api_terms import posts_at_risk
from marqab.jobs.watches import platform_pauses
from marqab.post import now
from marqab.settings import Settings
from marqab.storage.collection.api_posts import unchecked_since
from marqab.storage.collection.dead_letters import count_dead_letters
from marqab.storage.collection.heartbeats import pipeline_status
from marqab.storage.collection.pauses import posts_bought
from marqab.storage.collection.watches import read_watches
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.opening import NoStoreError, open_store
from marqab.storage.promotion import current_model
from marqab.storage.query.filters import Filters
from marqab.storage.query.rates import totals
from marqab.storage.store import Store

# A note is something to know, which stops nothing that is now in use.
Status = Literal["ok", "note", "failed"]
Verdict = tuple[Status, str]

_LOW_DISK_BYTES = 2 * 10**9


class Finding(NamedTuple):
    check: str
    status: Status
    detail: str


def examine(settings: Settings) -> Iterator[Finding]:
    """A check that fails does not keep the others from running."""
    doctor = _Doctor(settings)
    yield _run("data folder", doctor.folder)
    yield _run("store", doctor.open)
    if store := doctor.store:
        yield _run("pseudonyms", lambda: _key(store))
    yield _run("model", doctor.model)
    yield _run("broker", doctor.broker)
    if store and settings.kafka:
        yield _run("workers", lambda: _workers(store))
    if store:
        yield _run("dead letters", lambda: _dead_letters(store))
    yield _run("browser", doctor.browser)
    for platform in PLATFORMS:
        yield _run(platform, doctor.platform, platform)
    if store:
        store.close()


def _run(name: str, check: Callable[..., Verdict], *arguments: str) -> Finding:
    try:
        return Finding(name, *check(*arguments))
    except MarqabError as error:
        return Finding(name, "failed", str(error))
    except Exception as error:
        return Finding(name, "failed", f"{type(error).__name__}: {error}".partition("\n")[0])


class _Doctor:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store: Store | None = None

    def folder(self) -> Verdict:
        try:
            folder = self.settings.folder()
        except OSError as error:
            return "failed", f"{error.filename}: {error.strerror}; set MARQAB_HOME to another."
        free = shutil.disk_usage(folder).free
        detail = f"{folder}, with {free / 1e9:,.1f} GB free"
        return ("note", f"{detail}: make room.") if free < _LOW_DISK_BYTES else ("ok", f"{detail}.")

    def open(self) -> Verdict:
        try:
            self.store = open_store(self.settings, create=False)
        except NoStoreError as error:
            return "note", str(error)
        except MarqabError as error:
            return "failed", f"{error} Check MARQAB_DATABASE_URL, and that its server is running."
        counts = totals(self.store, Filters())
        kind = "PostgreSQL" if self.store.is_postgres else "SQLite"
        return "ok", f"{kind}, with {counts['posts'] + counts['unassessed']:,} posts."

    def model(self) -> Verdict:
        from marqab.classifiers.classifier import Classifier

        wanted = current_model(self.store) if self.store else self.settings.model
        classifier = Classifier(wanted, self.settings.device)
        classifier.classify(["صباح الخير"])
        return "ok", f"{classifier.name}, on {classifier.device}."

    def broker(self) -> Verdict:
        if not self.settings.kafka:
            return "ok", "None is set, so posts are stored directly."
        require_extra("kafka")
        from marqab.stream import broker

        topic = self.settings.kafka_topic
        with broker.connect(self.settings) as admin, broker.explained(self.settings):
            if topic not in admin.list_topics():
                return "note", f"It has no topic {topic} yet; `marqab migrate` makes it."
            positions = broker.positions(admin, self.settings).values()
        waiting = sum(position.lag for position in positions)
        return "ok", f"{topic} has {len(positions)} partitions and {waiting:,} messages waiting."

    def browser(self) -> Verdict:
        from playwright.sync_api import Error, sync_playwright

        program = profiles.find_browser(self.settings)
        with sync_playwright() as playwright:
            program = program or Path(playwright.chromium.executable_path)
            if not program.exists():
                return "note", "None yet: install Chrome, or the first `collect` downloads one."
            try:
                browser = playwright.chromium.launch(executable_path=program)
            except Error:
                return "failed", f"{program} does not start: reinstall it, or set MARQAB_BROWSER."
            version = browser.version
            browser.close()
        return "ok", f"{program}, version {version}."

    def platform(self, platform: str) -> Verdict:
        revisits.hourly_budget(self.settings, platform)
        if self.store and (count := posts_at_risk(self.store).get(platform)):
            return "failed", f"{count} stored posts will lose their text: set a key that works."
        pauses = platform_pauses(self.store) if self.store else []
        if pause := next((each for each in pauses if each.platform == platform), None):
            status: Status = "note" if pause.until or pause.outcome == "paused" else "failed"
            return status, f"{pause.message} {pause.advice}"
        watches = read_watches(self.store) if self.store else []
        own = [watch for watch in watches if watch.platform == platform and not watch.paused]
        if failing := [watch.name for watch in own if watch.status in ("blocked", "failed")]:
            return "failed", f"Not collected: {', '.join(failing)}; `marqab watch list` says why."
        if losing := [watch.name for watch in own if watch.failing_threads]:
            return "note", f"Missing posts: {', '.join(losing)}; `marqab watch list` says why."
        kept_for = (http := PLATFORMS[platform].http) and http.kept_for
        if self.store and kept_for and unchecked_since(self.store, platform, now() - kept_for):
            cure = "run `marqab collect --watches`"
            return "note", f"Its terms require a check of stored posts: {cure}."
        return self._access(platform)

    def _access(self, platform: str) -> Verdict:
        http = PLATFORMS[platform].http
        if PLATFORMS[platform].needs_browser(self.settings):
            load_labels(platform, self.settings.labels_file)
            if BROWSERS[platform].needs_screen and not profiles.has_screen():
                return "note", "No screen here: use `marqab collect --server`, or the official API."
            if not (when := profiles.signed_in(self.settings, platform)):
                return "note", f"Not signed in here: run `marqab login {platform}` to collect it."
            return "ok", f"Signed in on {datetime.fromtimestamp(when, UTC):%Y-%m-%d}."
        if http and http.key and not http.has_key(self.settings):
            return "note", f"No API key: set MARQAB_{http.key.upper()} to collect it."
        if http and http.cap and self.store:
            spent = posts_bought(self.store, platform) * http.price
            cap = getattr(self.settings, http.cap)
            return "ok", f"The official API; ${spent:.2f} of this month's ${cap:g} is spent."
        return "ok", "Needs no sign-in."


def _key(store: Store) -> Verdict:
    pseudonymiser_for(store)
    return "ok", "The key matches the store."


def _workers(store: Store) -> Verdict:
    status = pipeline_status(store)
    if status is None or not status.workers:
        return "failed", "None is running, so posts wait in Kafka: start `marqab worker`."
    if status.stalled:
        return "failed", "One is stalled: read its log, then restart it."
    return "ok", f"{status.workers} running."


def _dead_letters(store: Store) -> Verdict:
    if count := count_dead_letters(store):
        return "note", f"{count:,}: see `marqab dead-letters list`, then replay or drop them."
    return "ok", "None."
