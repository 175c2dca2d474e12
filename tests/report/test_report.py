import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import docx
import pytest
from lxml import etree, html

from marqab.classifiers.card import BUNDLED, Measurement, load_card
from marqab.errors import MarqabError
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import find_post
from marqab.storage.reporting.examples import list_examples, save_example
from marqab.storage.reporting.texts import save_text
from marqab.storage.upkeep.erasure import clear_older
from marqab.storage.write.writing import erase_posts
from marqab.web.report.compose import SECTIONS
from marqab.web.report.sections import method
from tests.report.planted import MONTH, PASTED, plant
from tests.storage.samples import at, post, put

REDACTED = "اطردوا [جماعة] من مدينتنا"
QUERY = "since=2026-03-10&until=2026-04-08"


def words(node):
    return re.sub("[\u200e\u200f\u2068\u2069]", "", " ".join(" ".join(node.itertext()).split()))


def test_a_months_report_has_every_section_in_every_language(month, cli, monkeypatch):
    measured = {"identity_hate": {"all": Measurement(500, 90, 71.0, 62.0, model_labelled=True)}}
    card = replace(load_card(BUNDLED), name="test@1", measured=measured)
    monkeypatch.setattr(method, "known_cards", lambda store: {card.name: card})
    cli("theme", "add", "Jobs", "الوظائف")
    cli("event", "add", "2026-03-15", "A debate <b>")
    cli("event", "add", "2025-01-01", "Long ago")
    cli("example", "add", "c0", "--text", REDACTED, "--note", "Expel [a group]")
    cli("incident", "mark", "s1", "--status", "reported", "--note", "a private note")
    Path("own.txt").write_text("\ufeffOur view.\r\n\r\n# Campaigns\r\n- It was quick.", "utf-8")
    cli("report", *MONTH, "-o", "r.html", "--text", "own.txt", "--title", "March", "--charts", "c")

    report = html.parse("r.html").getroot()
    said = {section.get("id"): words(section) for section in report.iter("section")}
    assert list(said) == [name for name in SECTIONS if name != "languages"]
    assert "10 Mar 2026 – 8 Apr 2026" in words(report)
    for section, expected in {
        "summary": ("100 as hate on identity: 14.3%", "counted once, it is 9.2%", "40 times"),
        "analysis": ("Our view.",),
        "timeline": ("A debate <b>",),
        "groups": ("Syrians",),
        "columns": ("sea 700",),
        "campaigns": ("It was quick.", REDACTED),
        "narratives": ("Jobs: 30 of 100", "Peak: 30 Mar 2026 – 31 Mar 2026"),
        "incidents": ("Reported to the platform: 1",),
        "examples": (REDACTED, "Expel [a group]"),
        "errors": ("71% / 62%", "model-labelled"),
    }.items():
        assert [each for each in expected if each not in said[section]] == [], said[section]
    assert not report.xpath("//script | //*[@href]")
    assert not re.search("Long ago|a private note|\u202e", words(report))
    assert len([etree.parse(path) for path in Path("c").glob("*.svg")]) == 4
    assert Path("c/theme-1.png").read_bytes().startswith(b"\x89PNG")

    for language, title in (("ar", "الحملات"), ("fr", "Campagnes")):
        chosen = ("--section", "pages,campaigns", "--section", "examples,errors")
        cli("report", *MONTH, "-o", "r.docx", "--lang", language, *chosen)
        file = docx.Document("r.docx")
        headings = [p for p in file.paragraphs if p.style.name == "Heading 1"]
        assert [p.text for p in headings][1] == title and len(headings) == 4
        assert len(file.inline_shapes) == 1 and not file.core_properties.author
        assert ("<w:bidi/>" in headings[0]._p.xml) == (language == "ar")
        assert bool(file.tables[0].table_direction) == (language == "ar")
        assert min(column.width.cm for column in file.tables[1].columns) > 2.3
        # Precision stands under its name, which in Arabic is on the right.
        runs = file.tables[-1].cell(1, 1).paragraphs[0].runs
        assert next(bool(run.font.rtl) for run in runs if "71" in run.text) == (language == "ar")


def test_a_report_gives_away_no_text_that_nobody_has_cleared(month, cli):
    openings = ("قرات الجريدة صباحا", "عدت من السوق متعبا", "شاهدنا المباراة امس", "سافر اخي بعيدا")
    endings = ("والطقس بارد جدا", "ثم نمت باكرا", "فالطريق مزدحم", "والقهوة مرة اليوم")
    texts = [f"{a} ناديا الزروالي {b}" for a in openings for b in endings]
    stalking = (post(f"t{n}", t, author="one", created_at=at(days=n)) for n, t in enumerate(texts))
    put(month, *stalking, label="hate")
    cli("report", *MONTH, "-o", "r.html")

    said, for_the_team = words(html.parse("r.html").getroot()), cli("narratives", *MONTH).stdout
    assert "الزروالي" in for_the_team and "الغرباء" in for_the_team
    assert [word for word in ("الزروالي", *PASTED.split()) if word in said] == []
    assert "سرقوا الوظائف" in said and "#شغلنا" in said and "Not cleared for quoting" in said
    assert re.search(r"ranked first[^()]*\([^()]*\)\. With near-identical posts counted once", said)


def test_a_report_has_its_saved_text_and_a_day_that_starts_at_one(sqlite_store, cli):
    save_text(sqlite_store, title := "Polling  day ", "Our view.")
    period = "--since", "2026-03-29", "--until", "2026-03-30", "--timezone", "Asia/Beirut"
    cli("report", *period, "--title", title, "--section", "method", "-o", "r.html")
    said = words(html.parse("r.html").getroot())
    assert "Our view." in said and "29 Mar 2026 – 30 Mar 2026" in said


def test_a_wrong_request_writes_nothing(sqlite_store, cli):
    for options, reason in (
        (("-o", "r.pdf"), ".html or a .docx"),
        (("-o", "r.html", "--section", "rumours"), "no section 'rumours'"),
        (("-o", "r.html", "--watch", "nowhere"), "no watch named"),
    ):
        assert reason in cli("report", *options, check=False).stderr
    assert not list(Path().glob("r.*"))
    cli("report", "-o", "r.docx")
    assert "No posts were assessed" in ZipFile("r.docx").read("word/document.xml").decode()


def test_an_example_quotes_truly_and_goes_with_its_post(store):
    plant(store)
    first, second = (find_post(store, "x", id)["pk"] for id in ("c0", "c1"))
    for wrong in ("اقتلوا الغرباء", "الغرباء اطردوا", "[all of it]"):
        with pytest.raises(MarqabError):
            save_example(store, first, wrong)
    for pk in (first, second):
        save_example(store, pk, REDACTED)
    with store.write(exclusive=True) as connection:
        erase_posts(connection, [first])
    assert [each.post["pk"] for each in list_examples(store, Filters())] == [second]
    list(clear_older(store, at(days=6)))
    assert list_examples(store, Filters()) == []


def test_the_pages_and_the_api_agree_and_each_figure_opens_its_posts(site):
    plant(site.store)
    viewer, reviewer = site.client("viewer"), site.client("reviewer")
    theme = {"name": "Jobs/work", "search": "الوظائف"}
    assert viewer.post("/api/v1/themes", json=theme).status_code == 403
    reviewer.post("/api/v1/themes", json=theme)
    reviewer.post("/api/v1/report/texts", json={"title": "March", "text": "Our view."})

    (campaign,) = viewer.get(f"/api/v1/campaigns?{QUERY}").json()
    listed = html.fromstring(viewer.get(f"/campaigns?{QUERY}").text)
    assert "Copies once: 9.2%" in words(listed)
    whole, on_identity = listed.xpath("//*[@data-campaign]//a/@href")
    for link, number in ((whole, 40), (on_identity, 40), (f"{whole}&only=political", 0)):
        assert len(html.fromstring(viewer.get(link).text).xpath("//*[@data-post]")) == number
    exported = viewer.get(f"/api/v1/campaigns/{campaign['id']}/export?{QUERY}&format=jsonl")
    assert len(exported.text.splitlines()) == 40
    steps = viewer.get(f"/api/v1/narratives/timeline?{QUERY}&theme=Jobs/work").json()
    assert sum(step["posts"] for step in steps) == 30

    for path in ("/narratives?", "/report?title=March&group=syrians&"):
        shown = html.fromstring(reviewer.get(path + QUERY).text)
        figures = {
            a.get("href"): int(words(a).split()[0])
            for a in shown.xpath("//main//a[starts-with(@href, '/posts?')]")
            if re.fullmatch(r"\d+( of \d+)?", words(a))
        }
        assert len(figures) > 5
        for address, number in figures.items():
            assert len(viewer.get(f"/api/v1{address}&limit=1000").json()["posts"]) == number, (
                address
            )
    assert "Our view." in words(shown)
    for address in shown.xpath("//figure//a[@download]/@href")[::2]:
        assert not etree.fromstring(viewer.get(address).content).xpath("//*[@href]")
    saved = viewer.get(f"/report/download?{QUERY}&title=March&format=docx&section=method")
    assert "Our view." in [p.text for p in docx.Document(BytesIO(saved.content)).paragraphs]
