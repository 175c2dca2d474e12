"""A file's rows, pseudonymised and sent to a sink, with every row accounted for."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from marqab.files.batching import row_batches
from marqab.files.fields.captures import open_captures
from marqab.files.fields.identity import Keys, survey
from marqab.files.fields.layouts import MARQAB
from marqab.files.records import FileError, Reading, ReadOptions, Row
from marqab.post import Post, Sink
from marqab.storage.store import Store
from marqab.storage.write.datasets import Comparison, check_name, compare_with_stored, dataset_for
from marqab.translation import Message

LISTED_PROBLEMS = 1000
# One batch is written while the next is classified.
_IN_FLIGHT = 2

Progress = Callable[[int, int], None]


@dataclass
class Summary:
    """`new`, `stored`, `empty`, `rejected` and `forgotten` add up to `rows`."""

    file: str
    kind: str = ""
    dataset: str | None = None
    fields: dict[str, str] = field(default_factory=dict)
    rows: int = 0
    new: int = 0
    stored: int = 0
    empty: int = 0
    rejected: int = 0
    forgotten: int = 0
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
    except FileError as error:
        preview.problem, preview.option, preview.choices = (
            error.message,
            error.option,
            error.choices,
        )
        if str(error.option).endswith("_column"):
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
    progress: Progress = lambda done, total: None,
    on_reject: Callable[[str], None] = lambda problem: None,
) -> Summary:
    """Read the file through once, so that one which cannot be read stores nothing, then store it.

    After an interruption, importing it again stores only the rest.
    """
    try:
        options = options or ReadOptions(timezone=store.settings.timezone)
        watches = (check_name("watch", watch),) if watch else ()
        dataset = check_name("dataset", dataset) if dataset else None
        summary = Summary(name or str(path))
        job = _Import(store, summary, watches, on_reject)
        with open_captures(path, options, name) as reading:
            total = job.find_dataset(reading, dataset)
        with open_captures(path, options, name) as reading:
            job.send(reading, sink, lambda done: progress(done, total))
        return summary
    finally:
        if delete:
            path.unlink(missing_ok=True)


class _Import:
    def __init__(
        self,
        store: Store,
        summary: Summary,
        watches: tuple[str, ...],
        on_reject: Callable[[str], None],
    ) -> None:
        self._store, self._summary = store, summary
        self._watches, self._on_reject = watches, on_reject
        self._pseudonymiser = store.pseudonymiser()

    def find_dataset(self, reading: Reading, chosen: str | None) -> int:
        """Returns the number of rows."""
        found = survey(reading, self._pseudonymiser)
        if found.needs_dataset:
            dataset = dataset_for(self._store, found.digests, Path(self._summary.file).stem, chosen)
            self._summary.dataset = dataset.name
            if other := dataset.resembles:
                self._summary.notes.append(
                    Message(
                        'It shares rows with the dataset "{other}" but too few to be a copy, '
                        "so it is a new one.",
                        other=other,
                        cli=f'--dataset "{other}" adds a file to that one.',
                    )
                )
        return len(found.digests)

    def send(self, reading: Reading, sink: Sink, progress: Callable[[int], None]) -> None:
        summary = self._summary
        summary.kind, summary.fields = reading.kind, reading.fields
        keys = Keys(summary.dataset, self._pseudonymiser, reading)
        sending: deque[tuple[Future[None], int]] = deque()

        def wait_until(left: int) -> None:
            while len(sending) > left:
                sent, rows = sending.popleft()
                sent.result()
                progress(rows)

        progress(0)
        with ThreadPoolExecutor(_IN_FLIGHT) as pool:
            for rows in row_batches(reading, self._store.settings.batch_size):
                posts = self._posts(rows, reading, keys)
                wait_until(_IN_FLIGHT - 1)
                sending.append((pool.submit(sink.send, posts), summary.rows))
            wait_until(0)
        summary.notes += reading.notes

    def _posts(self, rows: list[Row], reading: Reading, keys: Keys) -> list[Post]:
        summary = self._summary
        firsts: list[Post] = []
        repeats: list[Post] = []
        for row in rows:
            if row.problem:
                self._reject(reading.describe(row))
            elif row.capture and row.text:
                is_first = keys.assign(row.capture)
                post = self._pseudonymiser.protect(row.capture, self._watches)
                if reading.layout is MARQAB and _is_pseudonym(row.capture.author_id):
                    post.author = row.capture.author_id
                (firsts if is_first else repeats).append(post)
            else:
                summary.empty += 1
        known = compare_with_stored(self._store, firsts)
        if known.differing and reading.fields:
            _check_ids(known, reading, is_start=not summary.rows)
        stored, forgotten = known.stored, known.forgotten
        summary.rows += len(rows)
        summary.new += len(firsts) - stored - forgotten
        summary.stored += stored + len(repeats)
        summary.forgotten += forgotten
        return firsts + repeats

    def _reject(self, problem: str) -> None:
        self._summary.rejected += 1
        self._on_reject(problem)
        if len(self._summary.problems) < LISTED_PROBLEMS:
            self._summary.problems.append(problem)


def _check_ids(known: Comparison, reading: Reading, is_start: bool) -> None:
    """A sheet that names a platform may still number its own rows, as the last sheet did."""
    numbered = [
        (post, written)
        for post, written in known.differing
        if post.id.isdecimal() and len(post.id) < 7 and not post.edited_at
    ]
    # An edit never changes the time of writing, and never comes to every post of a sheet.
    moved = sum(
        abs(written - post.created_at) > timedelta(days=1)
        for post, written in numbered
        if written and post.created_at
    )
    if is_start and (moved > 1 or len(numbered) >= max(4, 0.9 * known.stored)):
        raise FileError(
            "ids such as {id} belong to other posts stored under {platform}; if they are only"
            " row numbers, read it with no id column.",
            "id_column",
            ["none"],
            id=numbered[0][0].id,
            platform=numbered[0][0].platform,
            cli="Pass --id-column none.",
        )
    reading.note(Message("Some ids were already stored with another text; both versions are kept."))


def _is_pseudonym(author: str | None) -> bool:
    return author is not None and len(author) == 20 and not author.strip("0123456789abcdef")


def _previewed(row: Row) -> dict[str, Any]:
    shown = {
        name: getattr(row.capture, name, None) or None for name in ("platform", "id", "created_at")
    }
    return {"place": row.place, "text": row.text[:500], **shown, "problem": row.problem}
