"""Each feature through each interface that has it, on a usual month and on ten times as much.

`dashboard.py --part features` runs this. A command's time includes its start, and a page's runs
until Chromium has all of it. A feature that only reads is the median of up to three tries.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import median
from time import process_time, sleep
from typing import Any

import httpx
import psutil
from playwright.sync_api import Page, sync_playwright

import marqab
from benchmarks import month
from benchmarks.http_load import serving
from marqab.settings import Settings
from marqab.storage.opening import open_store
from marqab.web.access import team
from marqab.web.access.scopes import SCOPES

WAYS = ("command", "python", "http", "page")
# Ten times the posts may take so many times as long, which leaves room for sorting and for noise.
MOST_GROWTH = 15
_TRIES, _LONG_ENOUGH = 3, 1.5
_PASSPHRASE = {"MARQAB_BACKUP_PASSPHRASE": "only for the benchmark"}
_SEARCH = "(الشعب OR الحكومة) -فرنسا"
_MONTH = {"since": "30d"}


class Site:
    """One store, and each way into it. `spare` are a tenth as many comments, not stored."""

    def __init__(self, folder: Path, url: str | None, backup: Path, spare: Sequence[str]) -> None:
        self.folder, self.url, self.backup, self.spare = folder, url, backup, spare
        self.home, self.stack = folder / "home", ExitStack()
        self.file = month.write_file(folder / "new.csv", spare)
        self._environment = _PASSPHRASE | {
            "MARQAB_HOME": str(self.home),
            "MARQAB_DATABASE_URL": url or "",
        }

    def command(self, *arguments: object) -> None:
        month.run_command(self._environment, *arguments)

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        answer = self._client.request(method, f"/api/v1/{path}", **options)
        if not answer.is_success:
            raise RuntimeError(f"{method} {path}: {answer.status_code} {answer.text[:300]}")
        return answer

    def get(self, *paths: str) -> None:
        for path in paths:
            self.call("GET", f"{path}{'&' if '?' in path else '?'}since=30d")

    def visit(self, path: str) -> None:
        address = self._client.base_url.join(f"{path}{'&' if '?' in path else '?'}since=30d")
        if not (answer := self._page.goto(str(address), timeout=0)).ok:
            raise RuntimeError(f"{path}: {answer.status}")
        self._page.locator("[data-later]").first.wait_for(state="detached", timeout=0)

    def prepare(self, way: str) -> None:
        """Whatever stays open between uses is opened before the clock starts."""
        if way == "python":
            self.data.rates("total")
        elif way != "command":
            self.call("POST", "classify", json={"text": "صباح الخير"})
        if way == "page":
            self.visit("/")
            # Chromium goes on starting for a while after its first page.
            self._page.wait_for_timeout(3000)

    @cached_property
    def data(self) -> Any:
        return self.stack.enter_context(marqab.open(self.home, database_url=self.url))

    @cached_property
    def _client(self) -> httpx.Client:
        with open_store(Settings(home=self.home, database_url=self.url)) as store:
            token = team.make_token(store, team.owner(store), "benchmark", SCOPES, 1)[1]
        port, _ = self.stack.enter_context(serving(self.home, self.url))
        headers = {"Authorization": f"Bearer {token}"}
        client = httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=None, trust_env=False
        )
        return self.stack.enter_context(client)

    @cached_property
    def _page(self) -> Page:
        token = {"Authorization": self._client.headers["Authorization"]}
        playwright = self.stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        return self.stack.enter_context(browser).new_page(extra_http_headers=token)


Use = Callable[[Site], object]
Clock = Callable[[], float]


@dataclass(frozen=True)
class Feature:
    name: str
    command: Use | None = None
    python: Use | None = None
    http: Use | None = None
    page: Use | None = None
    # It changes the store, so it is tried once.
    changes: bool = False


def _command(line: str, *more: str) -> Use:
    return lambda site: site.command(*line.format(folder=site.folder).split(), *more)


def _get(*paths: str) -> Use:
    return lambda site: site.get(*paths)


def _send(method: str, path: str, **body: Any) -> Use:
    return lambda site: site.call(method, path, json=body or None)


def _page(path: str) -> Use:
    return lambda site: site.visit(path)


def _rates(*by: str) -> Feature:
    query = "&".join(f"by={name}" for name in by)
    return Feature(
        f"rates by {' and '.join(by)}",
        _command("rates --since 30d", *(f"--by={name}" for name in by)),
        lambda site: site.data.rates(by, **_MONTH),
        _get(f"rates?{query}"),
        _page(f"/rates?{query}"),
    )


def _start_python(site: Site) -> None:
    code = f"import marqab; marqab.open({str(site.home)!r}, database_url={site.url!r}).rates()"
    subprocess.run([sys.executable, "-c", code], check=True)


def _start_server(site: Site) -> None:
    with serving(site.home, site.url) as (_, server):
        server.kill()


def _classify_frame(site: Site) -> None:
    import pandas

    marqab.Classifier(device="cpu").classify_frame(pandas.DataFrame({"text": site.spare}))


def _upload(site: Site) -> None:
    options = {"start": True, "watch_column": "page", "keep": "region"}
    with site.file.open("rb") as file:
        upload = site.call("POST", "imports", files={"file": file}, data=options).json()
    while not upload["summary"] or upload["state"] != "done":
        if upload["error"]:
            raise RuntimeError(upload["error"])
        sleep(0.1)
        upload = site.call("GET", f"imports/{upload['id']}").json()


def _fill_queue(site: Site) -> None:
    project = site.call("POST", "review/projects", json={"name": "weekly"}).json()["id"]
    site.call("POST", f"review/projects/{project}/queue", json={"by": "uncertain"})


def _label(site: Site) -> None:
    site.call("POST", "review/audits/1/extend", json={"more": 1})
    item = site.call("POST", "review/projects/1/next").json()["post"]["item"]
    site.call("PUT", f"review/projects/1/items/{item}/label", json={"answers": {"label": "normal"}})


_TRIAL = "alerts rule add trial --try 14"
FEATURES = (
    Feature("start", _command("subject list"), _start_python, _start_server),
    Feature("overview", None, None, _get("overview/totals", "overview/timeline"), _page("/")),
    *(_rates("group"), _rates("subject"), _rates("tag")),
    *(_rates("watch", "region"), _rates("week", "group")),
    Feature(
        "search",
        _command("posts --since 30d --search", _SEARCH),
        lambda site: site.data.posts(search=_SEARCH, **_MONTH),
        _get(f"posts?q={_SEARCH}"),
        _page(f"/posts?q={_SEARCH}"),
    ),
    Feature(
        "posts by engagement",
        _command("posts --since 30d --sort engagement"),
        http=_get("posts?sort=engagement"),
        page=_page("/posts?sort=engagement"),
    ),
    Feature(
        "all posts",
        _command("export --since 30d -o {folder}/posts.csv"),
        lambda site: site.data.posts(**_MONTH),
        _get("export?format=csv"),
    ),
    Feature(
        "campaigns",
        _command("campaigns --since 30d"),
        lambda site: site.data.campaigns(**_MONTH),
        _get("campaigns"),
        _page("/campaigns"),
    ),
    Feature(
        "narratives",
        _command("narratives --since 30d"),
        lambda site: (site.data.terms(**_MONTH), site.data.themes(**_MONTH)),
        _get("narratives/terms", "narratives/themes", "narratives/peaks"),
        _page("/narratives"),
    ),
    Feature(
        "a theme over time",
        _command("theme follow neighbours --since 30d"),
        http=_get("narratives/timeline?theme=neighbours"),
    ),
    Feature(
        "report, HTML",
        _command("report --since 30d -o {folder}/report.html"),
        http=_get("report?format=html"),
        page=_page("/report"),
    ),
    Feature(
        "report, DOCX",
        _command("report --since 30d -o {folder}/report.docx"),
        http=_get("report?format=docx"),
    ),
    Feature("alerts", _command("alerts list --all"), None, _get("alerts"), _page("/alerts")),
    Feature(
        "try a surge rule",
        _command(f"{_TRIAL} --kind surge"),
        http=_send("POST", "alert-trials?days=14", name="trial", kind="surge"),
    ),
    Feature(
        "try a watchlist",
        _command(f"{_TRIAL} --term خونة"),
        http=_send("POST", "alert-trials?days=14", name="trial", kind="watchlist", terms=["خونة"]),
    ),
    Feature(
        "standing audit",
        _command("audit show standing"),
        http=_get("review/audits/1"),
        page=_page("/review/1"),
    ),
    Feature("datasets", _command("dataset list"), None, _get("datasets"), _page("/sources")),
    Feature(
        "classify a tenth",
        lambda site: site.command("classify", site.file, "-o", site.folder / "out.csv"),
        _classify_frame,
        lambda site: site.call("POST", "classify", json={"texts": site.spare[:10_000]}),
        changes=True,
    ),
    Feature("backup", _command("backup {folder}/again.backup"), changes=True),
    Feature(
        "fill a review queue",
        lambda site: [
            site.command("review", *step.split())
            for step in ("create weekly", "queue weekly --by uncertain")
        ],
        http=_fill_queue,
        changes=True,
    ),
    Feature(
        "start an audit",
        _command("audit start once"),
        http=_send("POST", "review/audits", name="once"),
        changes=True,
    ),
    Feature(
        "label a post",
        http=_label,
        page=_page("/review/1/label"),
    ),
    Feature("add a subject", _command("subject add الشعب"), changes=True),
    Feature(
        "import a tenth",
        lambda site: site.command("import", site.file, *month.IMPORT_OPTIONS),
        http=_upload,
        changes=True,
    ),
    Feature(
        "undo the import of a tenth",
        _command("dataset remove new --yes"),
        http=_send("DELETE", "datasets/new"),
        changes=True,
    ),
    Feature(
        "forget an author",
        _command("forget --author-of month-100"),
        http=_send("POST", "forget", pk=101, author=True),
        changes=True,
    ),
    Feature("clear half by retention", _command("retention --days 15"), changes=True),
)


def cpu_time() -> float:
    """Of this process and all that it has started, for a machine that has other work."""
    seconds = process_time() + sum(os.times()[2:4])
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:4])
    return seconds


def report(kept: Path, url: str | None, usual: int, only: Sequence[str], clock: Clock) -> list[str]:
    """Print the table, and return what grows faster than the posts do."""
    chosen = [each for each in FEATURES if not only or any(part in each.name for part in only)]
    small, large = (_measure(kept, url, posts, chosen, clock) for posts in (usual, 10 * usual))
    print(f"| Seconds at {usual:,}; {10 * usual:,} posts | {' | '.join(WAYS)} |")
    for name in (*(each.name for each in chosen), "restore"):
        keys = [(name, way) for way in WAYS]
        cells = (f"{_shown(small[k])}; {_shown(large[k])}" if k in small else "" for k in keys)
        print(f"| {name} | {' | '.join(cells)} |")
    return [" by ".join(key) for key in small if large[key] > MOST_GROWTH * small[key]]


def _shown(seconds: float) -> str:
    return f"{seconds:.{1 if seconds >= 1 else 2}f}"


def _measure(
    kept: Path, url: str | None, posts: int, features: Sequence[Feature], clock: Clock
) -> dict[tuple[str, str], float]:
    texts, found = month.comments(posts + posts // 10), {}
    backup = month.backup_of_month(kept / f"month-{posts}", texts[:posts], _PASSPHRASE)
    for way in WAYS:
        if not (own := [each for each in features if getattr(each, way)]):
            continue
        # Each way has a store to itself, so no server or browser runs beside the commands.
        with _site(url, backup, texts[posts:]) as site:
            restore = _seconds(partial(site.command, "restore", backup), 1, clock)
            found.setdefault(("restore", "command"), restore)
            site.prepare(way)
            for feature in own:
                use, tries = partial(getattr(feature, way), site), 1 if feature.changes else _TRIES
                found[feature.name, way] = took = _seconds(use, tries, clock)
                print(f"  {posts:,} posts, {feature.name}, {way}: {took:.2f} s", file=sys.stderr)
    return found


@contextmanager
def _site(url: str | None, backup: Path, spare: Sequence[str]) -> Iterator[Site]:
    with ExitStack() as stack:
        if url:
            from tests.services.postgres import fresh_database

            url = stack.enter_context(fresh_database(url))
        site = Site(Path(stack.enter_context(tempfile.TemporaryDirectory())), url, backup, spare)
        with site.stack:
            yield site


def _seconds(use: Callable[[], object], tries: int, clock: Clock) -> float:
    times: list[float] = []
    while len(times) < tries and sum(times) < _LONG_ENOUGH:
        start = clock()
        use()
        times.append(clock() - start)
    return median(times)
