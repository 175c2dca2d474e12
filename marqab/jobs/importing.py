"""A file's rows, pseudonymised and sent to a sink, with every row accounted for."""

from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from marqab.files.batching import row_batches
from marqab.files.fields.captures import open_captures
from marqab.files.fields.identity import SHORTEST_REAL_ID, Keys, survey
from marqab.files.fields.layouts import MARQAB
from marqab.files.records import FileError, Reading, ReadOptions, Row
from marqab.jobs.import_history import History
from marqab.jobs.kept_spellings import KeptSpellings
from marqab.jobs.misread_posts import MisreadPosts
from marqab.jobs.page_watches import PageWatches
from marqab.jobs.telegram_chats import TelegramChats
from marqab.post import Capture, Post, Sink
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.store import Store
from marqab.storage.write.datasets import Stored, check_name, compare_with_stored, correct_dates
from marqab.storage.write.imports import PostKey
from marqab.translation import Message

LISTED_PROBLEMS = 1000
# One batch is written while the next is classified.
_IN_FLIGHT = 2
_CHECKED_IN_PREVIEW = 5000

OnProgress = Callable[[int, int], None]


@dataclass
class Summary:
    """`new`, `stored`, `empty`, `rejected` and `forgotten` add up to `rows`.

    After an interruption, it accounts for the rows that were dealt with until then.
    """

    file: str
    kind: str = ""
    dataset: str | None = None
    # With `dataset`, this names the import to undo.
    number: int | None = None
    platforms: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    rows: int = 0
    new: int = 0
    stored: int = 0
    empty: int = 0
    rejected: int = 0
    forgotten: int = 0
    # Of those already stored, how many were given another date.
    redated: int = 0
    # Of the new ones, how many have no date.
    undated: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass
class Preview:
    """If there is a `problem`, setting `option` to one of `choices` may settle it."""

    kind: str = ""
    columns: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problem: str | None = None
    option: str | None = None
    choices: list[str] = field(default_factory=list)


def preview_file(
    path: Path, options: ReadOptions | None = None, rows: int = 10, name: str | None = None
) -> Preview:
    """How the file would be read, with its first rows. Nothing is stored, and nothing raised."""
    preview = Preview()
    try:
        with open_captures(path, options or ReadOptions(), name) as reading:
            preview = Preview(reading.kind, reading.columns, reading.fields, notes=reading.notes)
            preview.rows.extend(map(_previewed, islice(reading, rows)))
            # So that most problems show now, while they can still be settled.
            deque(islice(reading, _CHECKED_IN_PREVIEW), maxlen=0)
    except FileError as error:
        preview.problem, preview.option, preview.choices = (
            error.message,
            error.option,
            error.choices,
        )
        if str(error.option).endswith(("_column", "keep")):
            preview.columns = preview.columns or error.choices
    return preview


def import_file(
    store: Store,
    sink: Sink,
    path: Path,
    options: ReadOptions | None = None,
    *,
    watch: str | None = None,
    dataset: str | None = None,
    name: str | None = None,
    delete: bool = False,
    progress: OnProgress = lambda done, total: None,
    on_reject: Callable[[str], None] = lambda problem: None,
    summary: Summary | None = None,
) -> Summary:
    """Read the file through once, so that one which cannot be read stores nothing, then store it.

    After an interruption, a given `summary` says what was stored, and a rerun stores the rest.
    """
    try:
        options = options or ReadOptions(timezone=store.settings.timezone)
        watches = (check_name("watch", watch),) if watch else ()
        dataset = check_name("dataset", dataset) if dataset else None
        summary = summary or Summary(name or str(path))
        with open_captures(path, options, name) as reading:
            found = survey(reading, pseudonymiser_for(store))
        chats = None
        if reading.kind.startswith("Telegram Desktop"):
            with open_captures(path, options, name) as reading:
                chats = TelegramChats(store, reading)
        history, total = History(store, found, summary.file, dataset), len(found.digests)
        with open_captures(path, options, name) as reading:
            job = _Import(store, reading, history, chats, summary, watches, on_reject)
            job.send(sink, lambda done: progress(done, total))
        return summary
    finally:
        if delete:
            path.unlink(missing_ok=True)


class _Import:
    def __init__(
        self,
        store: Store,
        reading: Reading,
        history: History,
        chats: TelegramChats | None,
        summary: Summary,
        watches: tuple[str, ...],
        on_reject: Callable[[str], None],
    ) -> None:
        self._store, self._reading, self._history, self._summary = store, reading, history, summary
        self._chats, self._watches, self._on_reject = chats, watches, on_reject
        self._pseudonymiser, self._pages = pseudonymiser_for(store), PageWatches(store)
        self._kept = KeptSpellings(store)
        self._misread = MisreadPosts(store, reading, self._pseudonymiser, history.older_datasets)
        self._keys = Keys(history.dataset, self._pseudonymiser, reading, history.taken)
        # How many of the file's posts have been read, and how many of those are new.
        self._place = self._new = 0

    def send(self, sink: Sink, progress: Callable[[int], None]) -> None:
        summary = self._summary
        summary.kind, summary.fields = self._reading.kind, self._reading.fields
        sending: deque[tuple[Future[None], Counter[str]]] = deque()

        def wait_until(left: int) -> None:
            while len(sending) > left:
                sending[0][0].result()
                self._count(sending.popleft()[1])
                progress(summary.rows)

        progress(0)
        try:
            with ThreadPoolExecutor(_IN_FLIGHT) as pool:
                for rows in row_batches(self._reading, self._store.settings.batch_size):
                    wait_until(_IN_FLIGHT)
                    posts, counts = self._prepare(rows)
                    sending.append((pool.submit(sink.send, posts), counts))
                wait_until(0)
        finally:
            # The batches that were under way when it stopped are stored all the same.
            for sent, counts in sending:
                if sent.exception() is None:
                    self._count(counts)
            self._add_notes()
        self._history.finish()
        self._misread.finish()

    def _prepare(self, rows: list[Row]) -> tuple[list[Post], Counter[str]]:
        counts, start = Counter(rows=len(rows)), self._place
        posts: dict[int, Post] = {}
        firsts: dict[int, Post] = {}
        for row in rows:
            if row.problem:
                counts["rejected"] += 1
                self._reject(self._reading.describe(row))
            elif not (row.capture and row.text):
                counts["empty"] += 1
                self._misread.note(row, None)
            else:
                place, self._place = self._place, self._place + 1
                if self._history.is_erased(place):
                    counts["forgotten"] += 1
                    continue
                if self._chats:
                    self._chats.rename(row.capture)
                written_id, is_first = row.capture.id, self._give_key(row.capture, place)
                posts[place] = self._protect(row.capture, row.watch)
                self._misread.note(row, posts[place], written_id)
                if is_first:
                    firsts[place] = posts[place]
        moved = self._misread.put_right()
        allowed, stored = compare_with_stored(self._store, list(firsts.values()))
        if self._reading.fields:
            _check_ids(allowed, stored, self._reading, is_start=not start)
        new = [post for post in allowed if post.key not in stored]
        for post in posts.values():
            _keep_exact_time(post, stored.get(post.key))
        dates = self._corrected_dates(firsts, stored)
        added = moved | {post.key for post in new}
        self._new += len(added)
        prints = self._history.fingerprints(range(start, self._place), posts, added)
        with self._store.write() as connection:
            self._history.record(connection, prints, list(posts.values()), self._new)
            self._history.record_watches(connection, list(posts.values()), stored)
            if dates:
                correct_dates(connection, dates)
        counts.update(
            new=len(new),
            stored=len(stored) + len(posts) - len(firsts),
            forgotten=len(firsts) - len(allowed),
            redated=len(dates),
            undated=sum(post.created_at is None for post in new),
        )
        return list(posts.values()), counts

    def _give_key(self, capture: Capture, place: int) -> bool:
        if twin := self._history.twin_of(place):
            return self._keys.adopt(capture, twin)
        if self._history.ignores_ids and not capture.platform:
            capture.id = ""
        return self._keys.assign(capture)

    def _protect(self, capture: Capture, page: str | None) -> Post:
        watches = (*self._watches, self._pages.of(page)) if page else self._watches
        if capture.kept:
            capture.kept = self._kept.of(capture.kept)
        post = self._pseudonymiser.protect(capture, watches)
        if self._reading.layout is MARQAB and _is_pseudonym(capture.author_id):
            post.author = capture.author_id
        return post

    def _corrected_dates(
        self, posts: dict[int, Post], stored: dict[PostKey, Stored]
    ) -> dict[PostKey, datetime | None]:
        """The latest reading of a file dates its posts, but never those seen later elsewhere."""
        dates = {}
        for place, post in posts.items():
            known = stored.get(post.key)
            if not known or not known.is_same_text or known.created_at == post.created_at:
                continue
            is_ours = self._history.is_loose(place) or known.captured_at <= post.captured_at
            if self._history.twins.is_reread[place] or (post.created_at and is_ours):
                dates[post.key] = post.created_at
        return dates

    def _count(self, counts: Counter[str]) -> None:
        for name, count in counts.items():
            setattr(self._summary, name, getattr(self._summary, name) + count)

    def _add_notes(self) -> None:
        summary, history = self._summary, self._history
        summary.number, summary.platforms = history.number, sorted(history.platforms)
        summary.dataset = history.dataset if history.number else None
        summary.notes += [*history.warnings(summary.new), *self._reading.notes]
        if summary.redated:
            summary.notes.append(
                Message("Posts whose dates were corrected: {count:,}.", count=summary.redated)
            )
        if summary.undated and ("date" in summary.fields or not summary.fields):
            summary.notes.append(
                Message(
                    "Posts with no date, which count on no timeline: {count:,}.",
                    count=summary.undated,
                )
            )

    def _reject(self, problem: str) -> None:
        self._on_reject(problem)
        if len(self._summary.problems) < LISTED_PROBLEMS:
            self._summary.problems.append(problem)


def _keep_exact_time(post: Post, known: Stored | None) -> None:
    """A spreadsheet rounds a time to the second or the minute, which is no correction."""
    if known and known.created_at and (written := post.created_at):
        step = timedelta(seconds=1 if written.second or written.microsecond else 60)
        if abs(known.created_at - written) < step:
            post.created_at = known.created_at


def _check_ids(
    posts: list[Post], stored: dict[PostKey, Stored], reading: Reading, is_start: bool
) -> None:
    """A sheet that names a platform may still number its own rows, as the last sheet did."""
    differing = [post for post in posts if post.key in stored and not stored[post.key].is_same_text]
    if not differing:
        return
    numbered = [
        post
        for post in differing
        if post.id.isdecimal() and len(post.id) < SHORTEST_REAL_ID and not post.edited_at
    ]
    # An edit never changes the time of writing, and never comes to every post of a sheet.
    moved = sum(
        abs(written - post.created_at) > timedelta(days=1)
        for post in numbered
        if (written := stored[post.key].created_at) and post.created_at
    )
    if is_start and (moved > 1 or len(numbered) >= max(4, 0.9 * len(stored))):
        raise FileError(
            "ids such as {id} belong to other posts stored under {platform}; if they are only"
            " row numbers, read it with no id column.",
            "id_column",
            ["none"],
            id=numbered[0].id,
            platform=numbered[0].platform,
            cli="Pass --id-column none.",
        )
    reading.note(Message("Some ids were already stored with another text; both versions are kept."))


def _is_pseudonym(author: str | None) -> bool:
    return author is not None and len(author) == 20 and not author.strip("0123456789abcdef")


def _previewed(row: Row) -> dict[str, Any]:
    shown = {
        name: getattr(row.capture, name, None) or None for name in ("platform", "id", "created_at")
    }
    shown |= {"watch": row.watch, "kept": row.capture.kept if row.capture else {}}
    return {"place": row.place, "text": row.text[:500], **shown, "problem": row.problem}
