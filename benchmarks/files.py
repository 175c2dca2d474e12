"""Reading, classifying, importing and exporting files: speed, memory and refusals.

Usage: python benchmarks/files.py [--rows 1000000] [--only PART,...] [--folder FOLDER]

The parts are read, refuse, classify and import, and on request export, workbook-in and
workbook-out. Runs that share a `--folder` share one import.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import psutil

from marqab.files.fields.captures import open_captures
from marqab.files.output.writers import write_table
from marqab.files.reader import open_rows
from marqab.files.records import ReadOptions

WORDS = (
    "الناس اليوم في البلد كل شيء غالي والله يا جماعة الحكومة قالت بكرة الطريق مسكر شو هالحكي "
    "ايه ده كمان مرة واش راك بزاف زين هسه شلون وايد الكهرباء المدرسة المباراة الانتخابات @user"
)
COLUMNS = ("id", "text", "created_at", "author", "likes")
MEMORY_LIMIT_MB = 1000
# The model reads equal texts in a batch once, which leaves the time to reading and storing.
COPIES = 20
MARQAB = (sys.executable, "-m", "marqab")


@dataclass
class Run:
    seconds: float
    peak_mb: float
    code: int


class Report:
    def __init__(self) -> None:
        self.missed = False

    def add(self, name: str, figure: str, met: bool = True) -> None:
        self.missed |= not met
        print(f"{name:34}{figure}{'' if met else '   MISSED'}", flush=True)


def sample(count: int, copies: int = 1) -> Iterator[dict[str, Any]]:
    """Texts of about 100 characters, the usual length of a comment, each `copies` times."""
    chance, start = random.Random(1), datetime(2026, 1, 1, tzinfo=UTC)
    # The model works out each word once a batch, so the vocabulary has a real one's long tail.
    letters = sorted(set(WORDS.replace("@user", "")) - {" "})
    rare = ("".join(chance.choices(letters, k=chance.randint(3, 7))) for _ in range(100_000))
    words = [*WORDS.split(), *rare]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in range(count):
        if number % copies == 0:
            text = " ".join(chance.choices(words, cum_weights=zipf, k=chance.randint(4, 32)))
        moment = start + timedelta(seconds=7 * number)
        cells = (
            str(10**18 + number),
            text,
            moment,
            f"writer{chance.randrange(50_000)}",
            number % 50,
        )
        yield dict(zip(COLUMNS, cells, strict=True))


def make(folder: Path, count: int, format: str, copies: int = 1) -> Path:
    path = folder / f"{count}-{copies}.{format}"
    if not path.exists():
        with path.open("wb") as stream:
            write_table(stream, sample(count, copies), COLUMNS, format)
    return path


def run(*arguments: object) -> Run:
    start, peak = time.perf_counter(), 0
    quiet = subprocess.DEVNULL
    with psutil.Popen([*MARQAB, *map(str, arguments)], stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = (process, *process.children())
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.02)
    return Run(time.perf_counter() - start, peak / 1e6, process.returncode)


def timed(job: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def read_whole_posts(path: Path) -> int:
    with open_captures(path, ReadOptions()) as reading:
        return sum(row.capture is not None for row in reading)


def read_texts(path: Path) -> list[str]:
    with open_rows(path) as reading:
        return [row.text for row in reading]


def read_with_peer(path: Path) -> int:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return sum(1 for _ in csv.DictReader(file))


def reading(folder: Path, rows: int, report: Report) -> None:
    rows = min(rows, 100_000)
    peer = rows / min(timed(read_with_peer, make(folder, rows, "csv")) for _ in range(3))
    report.add("csv.DictReader", f"{peer:,.0f} rows/s")
    for format in ("csv", "jsonl", "parquet", "xlsx"):
        path = make(folder, rows, format)
        for name, job in (("rows", read_texts), ("whole posts", read_whole_posts)):
            rate = rows / min(timed(job, path) for _ in range(2))
            figure = f"{rate:,.0f} rows/s, {rate / peer:.2f} of the peer"
            report.add(f"read {format}, {name}", figure, format != "csv" or rate >= 50_000)


def refusing(folder: Path, rows: int, report: Report) -> None:
    with (
        zipfile.ZipFile(folder / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
        bomb.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(100):
            part.write(b"a" * 10**7)
    cell = "a" * 10**8
    (folder / "cell.csv").write_text(f"text\n{cell}\n")
    (folder / "cell.jsonl").write_text(f'{{"text": "{cell}"}}\n')
    (folder / "cell.json").write_text(f'[{{"text": "{cell}"}}]')
    with (folder / "cell.parquet").open("wb") as stream:
        write_table(stream, [{"text": cell}], None, "parquet")
    (folder / "nested.json").write_text("[" * 10**7)
    with zipfile.ZipFile(folder / "cell.xlsx", "w") as book:
        book.writestr("xl/sharedStrings.xml", f"<sst><si><t>{cell}</t></si></sst>")
    cells = (f"cell.{format}" for format in ("csv", "jsonl", "json", "parquet", "xlsx"))
    for name in ("bomb.xlsx", *cells, "nested.json"):
        done = run("classify", folder / name)
        figure = f"{done.seconds:.1f} s, {done.peak_mb:.0f} MB"
        report.add(f"refuse {name}", figure, done.code == 1 and done.seconds < 3)


def classifying(folder: Path, rows: int, report: Report) -> None:
    from marqab import Classifier

    def classify(*arguments: str | Path) -> None:
        # Not `run`, whose watch on memory would take time from the model.
        subprocess.run([*MARQAB, "classify", *arguments], stdout=subprocess.DEVNULL, check=True)

    cold = min(timed(classify, "--text", "صباح الخير") for _ in range(3))
    report.add("classify one text, cold", f"{cold:.2f} s", cold < 1.5)
    path = make(folder, min(rows, 40_000), "csv")
    texts, classifier = read_texts(path), Classifier()
    rounds = [(timed(classifier.classify, texts), timed(classify, path)) for _ in range(2)]
    library, command = map(min, zip(*rounds, strict=True))
    figure = (
        f"{len(texts) / command:,.0f} texts/s, {library / command:.2f} of the library, "
        f"{library / (command - cold):.2f} after start-up"
    )
    report.add(f"classify {len(texts):,} rows", figure, library / (command - cold) >= 0.9)


def within_memory(name: str, rows: int, report: Report, *arguments: object) -> None:
    done = run(*arguments)
    figure = f"{rows / done.seconds:,.0f} rows/s, {done.peak_mb:.0f} MB"
    report.add(f"{name}, {rows:,} rows", figure, not done.code and done.peak_mb < MEMORY_LIMIT_MB)


def importing(folder: Path, rows: int, report: Report, format: str = "csv") -> None:
    within_memory(f"import {format}", rows, report, "import", make(folder, rows, format, COPIES))


def exporting(folder: Path, rows: int, report: Report, formats: Sequence[str]) -> None:
    if not (folder / "home/marqab.db").exists():
        importing(folder, rows, report)
    for format in formats:
        path = folder / f"out.{format}"
        within_memory(f"export {format}", rows, report, "export", "-o", path)
        path.unlink(missing_ok=True)


def main() -> None:
    parts: dict[str, Callable[[Path, int, Report], None]] = {
        "read": reading,
        "refuse": refusing,
        "classify": classifying,
        "import": importing,
        "export": partial(exporting, formats=("jsonl", "csv", "parquet")),
        "workbook-in": partial(importing, format="xlsx"),
        "workbook-out": partial(exporting, formats=("xlsx",)),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", default="read,refuse,classify,import")
    parser.add_argument("--folder", help="Keep the files and the store here.")
    arguments, report = parser.parse_args(), Report()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(arguments.folder or scratch)
        folder.mkdir(exist_ok=True)
        os.environ.update(MARQAB_HOME=f"{folder}/home", MARQAB_DATABASE_URL="", MARQAB_KAFKA="")
        for name in arguments.only.split(","):
            parts[name](folder, arguments.rows, report)
    sys.exit(report.missed)


if __name__ == "__main__":
    main()
