"""What commit 8a29349 stored opens whole, under every later migration. See `make.py`."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

from marqab.alerts.sending.channels import get_channel
from marqab.classifiers.classifier import Classifier
from marqab.storage.opening import open_store
from marqab.storage.write.recount import check_rollups
from marqab.stream.message import unpack
from tests.storage.samples import post, put
from tests.storage.test_schema import described
from tests.web.site import Site

HERE = Path(__file__).parent
FACTS = json.loads((HERE / "facts.json").read_bytes())
SECRET = "correct horse battery"
COUNTS = ("posts", "unassessed", "offensive", "hate", "identity", "political", "violence")


def within(then, now):
    """`now`, less the fields that were added since `then`."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: within(value, now.get(name)) for name, value in then.items()}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(within, then, now))
    return now


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, configure):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    configure(pseudonym_key=SECRET, backup_passphrase=SECRET, allow_private_addresses=True)
    return configure(database_url=url)


def put_store(settings):
    if settings.database_url is None:
        content = gzip.decompress((HERE / "sqlite.db.gz").read_bytes())
        (settings.folder() / "marqab.db").write_bytes(content)
        return
    import psycopg

    with psycopg.connect(settings.database_url.get_secret_value()) as connection:
        connection.execute(gzip.decompress((HERE / "postgres.sql.gz").read_bytes()))


@pytest.mark.parametrize("source", ["store", "backup"])
def test_a_released_store_or_backup_is_whole(source, database, cli):
    if source == "store":
        put_store(database)
    else:
        with open_store(database) as new, new.read() as connection:
            declared = described(connection)
        assert "Restored 49 posts" in cli("restore", HERE / "backup.bin").stderr

    def printed(*command):
        return json.loads(cli(*command, "--format", "json").stdout)

    exported = list(map(json.loads, cli("export", "--format", "jsonl").stdout.splitlines()))
    assert within(FACTS["posts"], exported) == FACTS["posts"]
    for by, rows in FACTS["rates"].items():
        counted = [
            {row[by]: [row[name] for name in COUNTS] for row in side}
            for side in (rows, printed("rates", "--by", by))
        ]
        assert counted[1] == counted[0]
    # Each post is judged by its own model's card, and not by today's.
    judged = [
        {row["dialect"]: row["unvalidated"] for row in side}
        for side in (FACTS["rates"]["dialect"], printed("rates", "--by", "dialect"))
    ]
    assert judged[1] == judged[0] and judged[0]["maghrebi"]
    identity = sum(row["identity"] for row in FACTS["rates"]["dialect"])
    assert f"named no group: {identity}." in cli("rates", "--group", "migrants").stdout
    audit = printed("audit", "show", "march")
    assert (audit["overall"]["posts"], audit["overall"]["labels"]) == (43, 16)
    assert "pilot" in cli("review", "list").stdout
    assert len(printed("dead-letters", "list")) == 1
    assert cli("export", "--search", "صراصير", "--format", "jsonl").stdout.count("\n") == 6
    Path("sheet.csv").write_text(
        "text,date\nمتى يعود العمل في المرفأ؟,2020-01-05\n"
        "اللاجئين السوريين حشرات لازم نطردهم,2020-01-06\n",
        "utf-8",
    )
    cli("import", "sheet.csv")

    with open_store(database) as store, closing(Site(database, store)) as site:
        check_pages_and_api(site)
        assert get_channel(store, "desk").url == "http://127.0.0.1:9/hook"
        put(store, post("1010"), post("new"))
        recount = check_rollups(store)
        assert (recount.posts, recount.wrong) == (50, 0), "only the new post is added"
        if source == "backup":
            with store.read() as connection:
                assert described(connection) == declared


def check_pages_and_api(site):
    script = site.client(None)
    script.headers["Authorization"] = f"Bearer {FACTS['token']}"

    def get(path):
        answer = script.get(f"/api/v1/{path}")
        assert answer.status_code == 200, answer.text
        return answer.json()

    (watch,), (subject,), (incident,) = get("watches"), get("subjects"), get("incidents")
    assert (watch["name"], watch["tags"]) == ("news", ["press"])
    assert subject["name"] == "Port" and "ميناء" in subject["spellings"]
    assert [entry["note"] for entry in incident["notes"]] == ["Sent to the editor"]
    rules = {rule["name"]: rule for rule in get("alert-rules")}
    assert (rules["slurs"]["terms"], rules["pile-on"]["replies"]) == (["صراصير"], 25)
    alerts = get("alerts")
    assert {kind for alert in alerts for kind in alert["kinds"]} == {"threat", "watchlist"}
    assert [entry["action"] for entry in get("audit-log")] == [
        *("token.add", "account.invite", "forget")
    ]
    signed_in = site.client(None).post(
        "/api/v1/session", json={"name": "editor", "password": SECRET}
    )
    assert signed_in.json()["role"] == "reviewer"
    browser = site.client()
    pages = ["/", "/alerts", "/sources", "/review/1", "/review/2", "/audit-log"]
    for page in [*pages, *(f"/alerts/{alert['id']}" for alert in alerts)]:
        assert browser.get(page).status_code == 200, page


def test_a_released_kafka_message_is_read():
    content = (HERE / "message.json").read_bytes()
    posts, dead_letters = unpack(content)
    assert not dead_letters
    for sent, read in zip(json.loads(content)["posts"], posts, strict=True):
        for name, value in sent.items():
            found = getattr(read, name)
            if name.endswith("_at") and found:
                found = found.isoformat().replace("+00:00", "Z")
            assert (list(found) if name == "watches" else found) == value, name


def test_a_released_model_folder_gives_the_same_scores():
    then = FACTS["scores"]
    now = Classifier(HERE / "model", "cpu").classify([result["text"] for result in then])
    for old, new in zip(then, now, strict=True):
        assert new["model"] == old["model"]
        for part in ("scores", "dialect_scores"):
            # Integer kernels differ a little between processors.
            assert within(old[part], new[part]) == pytest.approx(old[part], abs=0.02)
