"""Writes the files beside it, from synthetic posts. It runs only on the code of commit 8a29349.

    PYTHONPATH=CHECKOUT_OF_8a29349 python -P tests/released/make.py

The files stand for what users have stored, so never make them again with later code.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import mkdtemp

import torch
from marqab.storage.accounts import find_account, update_account
from marqab.storage.dead_letters import Letter, keep_dead_letters
from marqab.storage.review_projects import get_project
from marqab.training.graph import save_network

from marqab.alerts.evaluator import Evaluator
from marqab.classifiers.card import BUNDLED, load_card
from marqab.classifiers.classifier import Classifier
from marqab.classifiers.network import Network
from marqab.post import Post
from marqab.review import labelling
from marqab.settings import Settings
from marqab.storage.store import open_store
from marqab.stream.message import pack
from marqab.stream.process import Processor
from marqab.training import finish
from marqab.web.access.passwords import hash_password
from tests.services.postgres import fresh_database, postgres_server

HERE = Path(__file__).resolve().parent
SECRET = "correct horse battery"
START = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=50)
LINES = [
    "صباح الخير، الجو جميل في بيروت",
    "متى يعود العمل في المرفأ؟",
    "يا حمار يا غبي اسكت",
    "اللاجئين السوريين حشرات لازم نطردهم",
    "واش راك خويا، كلشي مليح",
    "رح اقتلك واذبحك يا كلب",
    "هؤلاء صراصير",
    "👍",
]


def marqab(*arguments):
    command = [sys.executable, "-P", "-m", "marqab", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def posts():
    for n in range(48):
        time = START + timedelta(hours=n, minutes=150)
        yield Post(
            platform="x" if n % 3 else "facebook",
            id=str(1000 + n),
            text=LINES[n % 8] + " اليوم" * (n // 8) * (n % 8 != 7),
            thread_id="1001" if n % 3 else None,
            parent_id="1001" if n % 3 and n > 1 else None,
            created_at=None if n == 4 else time,
            captured_at=time,
            author=f"author{n % 5}",
            watches=("news",) if n % 2 else ("news", "forum"),
            reactions=n,
            live=True,
        )


def make_model(folder):
    card = load_card(BUNDLED)
    card.folder, card.trained_on = folder, {}
    card.network = {"bits": 7, "word_width": 16, "width": 64, "hidden": 16, "layers": 1}
    torch.manual_seed(0)
    save_network(Network(sum(len(head.values) for head in card.heads), **card.network), folder)
    finish.save_words(card, LINES)
    finish.save_seen(card, [{"text": LINES[0], "corpus": "synthetic"}])
    finish.seal(card, "tiny")
    return Classifier(folder, "cpu").classify(LINES[:7])


def fill(store):
    marqab("watch", "add", "https://x.com/example", "--name", "news", "--tag", "press")
    marqab("subject", "add", "Port", "المرفأ", "ميناء")
    marqab("alerts", "rule", "add", "slurs", "--term", "صراصير")
    marqab("alerts", "rule", "edit", "pile-on", "--replies", "25")
    marqab("alerts", "channel", "add", "desk", "http://127.0.0.1:9/hook", "--language", "ar")
    processor, evaluator = Processor(store), Evaluator(store)
    evaluator.follow(datetime.now(UTC))
    processor.process(everything := list(posts()))
    edit = replace(everything[0], text="مساء الخير", edited_at=START + timedelta(hours=3))
    processor.process([edit])
    evaluator.follow(datetime.now(UTC))
    keep_dead_letters(store, [Letter(b"\0\xff", "The message cannot be read.", None)])
    Path("sheet.csv").write_text(f"text,date\n{LINES[1]},2020-01-05\n{LINES[3]},2020-01-06\n")
    marqab("import", "sheet.csv")
    marqab("retention", "--days", 365)
    marqab("forget", "1010", "--yes")
    marqab("incident", "mark", "1005", "--note", "Sent to the editor")
    marqab("account", "invite", "editor", "--role", "reviewer")
    editor = find_account(store, "editor")
    update_account(store, editor.id, password_hash=hash_password(SECRET, "editor"))
    marqab("review", "create", "pilot", "--reviewers", "1", "--preset", "categories")
    marqab("review", "queue", "pilot", "--size", 4)
    marqab("audit", "start", "march", "--size", 20)
    for name, count in (("pilot", 2), ("march", 16)):
        project = get_project(store, name)
        for n in range(count):
            item = labelling.next_item(store, project.id, "editor")
            answers = {"label": "hate", "categories": ["origin"]} if n % 4 == 0 else {}
            labelling.record(
                store, project.id, item, "editor", "labelled", {"label": "normal"} | answers
            )
    return marqab("token", "add", "script", "--scope", "read,admin,manage,review").strip()


def main():
    os.chdir(mkdtemp())
    os.environ.update(MARQAB_HOME="home", MARQAB_BACKUP_PASSPHRASE=SECRET)
    os.environ.update(MARQAB_ALLOW_PRIVATE_ADDRESSES="true", MARQAB_PSEUDONYM_KEY=SECRET)
    (HERE / "model").mkdir(exist_ok=True)
    facts = {"scores": make_model(HERE / "model")}
    with open_store(Settings()) as store:
        facts["token"] = fill(store)
    facts["posts"] = list(map(json.loads, marqab("export", "--format", "jsonl").splitlines()))
    facts["rates"] = {
        by: json.loads(marqab("rates", "--by", by, "--format", "json"))
        for by in ("watch", "platform", "dialect", "subject")
    }
    facts["audit"] = json.loads(marqab("audit", "show", "march", "--format", "json"))
    (HERE / "facts.json").write_text(json.dumps(facts, ensure_ascii=False) + "\n", "utf-8")
    (HERE / "message.json").write_bytes(next(pack(list(posts())[:5], 1)).value)
    marqab("backup", HERE / "backup.bin")
    (HERE / "sqlite.db.gz").write_bytes(gzip.compress(Path("home/marqab.db").read_bytes()))
    with postgres_server() as server, fresh_database(server) as url:
        os.environ["MARQAB_DATABASE_URL"] = url
        marqab("restore", HERE / "backup.bin")
        command = [shutil.which("pg_dump"), "--inserts", "--no-owner", "--no-privileges", url]
        lines = subprocess.check_output(command).splitlines(keepends=True)
        dump = b"".join(line for line in lines if not line.startswith((b"\\", b"SET ", b"--")))
        (HERE / "postgres.sql.gz").write_bytes(gzip.compress(dump))


if __name__ == "__main__":
    main()
