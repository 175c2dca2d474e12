"""A team's month of real comments, scored by the bundled model, on which features are timed.

The texts are real. Their pages, threads, authors, times and likes are drawn at random, with one
pasted text and one busy day.
"""

import csv
import json
import os
import random
import subprocess
import sys
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from benchmarks import fill
from marqab.post import now
from marqab.review import labelling
from marqab.review.standing import start_standing
from marqab.settings import Settings
from marqab.storage.collection.tags import set_tags
from marqab.storage.opening import open_store
from marqab.storage.query.subjects import save_subject
from marqab.storage.reporting.themes import save_theme

COMMENTS = Path(__file__).parents[2] / "shared/more-corpora/unlabelled"
DAYS, LABELS = 30, 300
SUBJECTS = ("الجزائر", "المغرب", "الحكومة", "الرئيس", "فرنسا")
IMPORT_OPTIONS = ("--watch-column", "page", "--keep", "region")


def comments(count: int) -> list[str]:
    """In a seeded order, and made up where the corpora are absent."""
    lines = [line for file in sorted(COMMENTS.glob("*.jsonl")) for line in file.open("rb")]
    if not lines:
        print(f"  texts are made up, for lack of {COMMENTS}")
        return [post.text for post, _ in fill.made_up(count, now(), 1)]
    random.Random(0).shuffle(lines)
    return [json.loads(lines[number % len(lines)])["text"] for number in range(count)]


def write_file(path: Path, texts: Sequence[str]) -> Path:
    """Its ids begin with its name, so that each file adds posts of its own."""
    draw, end = random.Random(path.stem), now()
    threads = range(len(texts) // 25 + 1)
    weights = [1 / (rank + 2) for rank in threads]
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "text", "date", "author", "thread_id", "page", "region", "likes"])
        for number, thread in enumerate(draw.choices(threads, weights, k=len(texts))):
            text, days = texts[number], draw.uniform(0, DAYS - 1)
            if draw.random() < 0.005:
                text = f"{max(texts[:9], key=len)} {text.split()[0]}"
            elif draw.random() < 0.1:
                days = 10 + days / DAYS
            page = fill.WATCHES[thread % len(fill.WATCHES)]
            rows.writerow(
                [
                    *(f"{path.stem}-{number}", text, (end - timedelta(days)).isoformat()),
                    *(f"author-{draw.randrange(len(texts) // 3)}", f"{path.stem}-t{thread}"),
                    *(page, draw.choice(fill.REGIONS), int(draw.paretovariate(0.9)) - 1),
                ]
            )
    return path


def run_command(environment: dict[str, str], *arguments: object) -> None:
    command = [sys.executable, "-m", "marqab", *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        raise RuntimeError(f"{arguments}: {done.stderr.decode()[-2000:]}")


def backup_of_month(home: Path, texts: Sequence[str], passphrase: dict[str, str]) -> Path:
    """Made once in that folder, since the model takes longer than all that is timed."""
    if (backup := home / "month.backup").exists():
        return backup
    with open_store(Settings(home=home, database_url=None)) as store:
        for number, watch in enumerate(fill.WATCHES):
            set_tags(store, watch, [fill.TAGS[number % len(fill.TAGS)]])
        for name in SUBJECTS:
            save_subject(store, name, [])
        save_theme(store, "neighbours", "الجزائر OR المغرب")
        environment = passphrase | {"MARQAB_HOME": str(home), "MARQAB_DATABASE_URL": ""}
        run_command(environment, "import", write_file(home / "month.csv", texts), *IMPORT_OPTIONS)
        # With these labels every view of rates works out its true rate too.
        audit = start_standing(store, LABELS).id
        while item := labelling.next_item(store, audit, "team"):
            label = "abusive" if item % 7 == 0 else "normal"
            labelling.record(store, audit, item, "team", "labelled", {"label": label})
    run_command(environment, "backup", backup)
    return backup
