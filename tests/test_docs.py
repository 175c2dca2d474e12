"""The manual's commands run, its labels are the pages', and nothing is missing from it."""

import csv
import re
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import pytest
from typer.main import get_command

from marqab.cli.app import app
from marqab.settings import Settings
from marqab.translation import translations
from tests.classifiers.samples import ABUSIVE, DIALECTS, HATEFUL

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
MANUAL = "\n".join(PAGES.values())


def shown(page, language):
    """The arguments of each `marqab` command in that page's blocks of that language."""
    for block in re.findall(rf"^ *```{language}\n(.*?)^ *```", page, re.S | re.M):
        for line in re.findall(r"^ *(?:\$ )?marqab (.*)", block.replace("\\\n", " "), re.M):
            yield shlex.split(re.split(r" [|>&]", line)[0], comments=True)


def commands(group=None, words=()):
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name)


def write_samples():
    chance, now, words = Random(0), datetime.now(UTC), " ".join(DIALECTS.values()).split()
    kinds = [("normal", ""), ("abusive", ABUSIVE), ("hate", HATEFUL)] * 100
    labelled = [(" ".join([*chance.sample(words, 5), mark]), label) for label, mark in kinds]
    posts = [
        (number, text, (now - timedelta(hours=number)).isoformat(), f"author{number % 9}")
        for number, (text, _) in enumerate(labelled[:40], 1)
    ]
    for name, rows in {
        "posts.csv": [("id", "text", "created_at", "author"), *posts],
        "labels.csv": [("text", "label"), *labelled],
    }.items():
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)


@pytest.mark.parametrize("page", [name for name in PAGES if any(shown(PAGES[name], "console"))])
def test_the_commands_of_a_page_run_in_order(page, cli, configure, monkeypatch):
    # What training learns has tests of its own.
    monkeypatch.setattr("marqab.training.update.rehearsal_texts", lambda words, _: words[:9])
    configure(backup_passphrase="a long passphrase for the test")
    write_samples()
    # Only the README's reader has no store yet.
    if page != "README.md":
        cli("migrate")
    for arguments in shown(PAGES[page], "console"):
        done = cli(*arguments, check=False)
        assert done.returncode == 0, (arguments, done.stderr)


def test_commands_that_need_a_network_exist_with_those_options():
    for arguments in shown(MANUAL, "sh"):
        command = get_command(app)
        while hasattr(command, "commands") and not arguments[0].startswith("-"):
            command = command.commands[arguments.pop(0)]
        known = {name for own in command.params for name in own.opts + own.secondary_opts}
        used = {word.partition("=")[0] for word in arguments if re.match(r"--?[a-z]", word)}
        assert used <= known | {"--help"}, command.name


def test_every_command_is_documented():
    assert [words for words in commands() if f"marqab {' '.join(words)}" not in MANUAL] == []


def test_the_settings_page_lists_exactly_the_settings():
    listed = re.findall(r"^\| `MARQAB_(\w+)`", PAGES["settings.md"], re.M)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)
    assert set(re.findall(r"`MARQAB_(?!TEST_)([A-Z_]+)`", PAGES["README.md"])) <= set(listed)


@pytest.mark.parametrize("language", ["ar", "fr"])
def test_each_guide_gives_the_same_steps_in_the_words_of_its_pages(language):
    english, translated = PAGES["guide.md"], PAGES[f"guide-{language}.md"]
    labels, own = (re.findall(r"\*\*(.+?)\*\*", page) for page in (english, translated))
    # A catalogue holds only what a page can show, and a label that it lacks comes back in English.
    assert own == [translations(language).gettext(label) for label in labels]
    assert re.findall(r"pictures/(\w+)-en", english) == re.findall(
        rf"pictures/(\w+)-{language}", translated
    )


def test_every_link_between_pages_leads_somewhere():
    for name, page in PAGES.items():
        folder = ROOT if name == "README.md" else ROOT / "docs"
        for target, heading in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page):
            assert (folder / target).exists(), (name, target)
            titles = re.findall(r"^#+ (.*)", PAGES.get(Path(target).name or name, ""), re.M)
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert not heading or heading in anchors, (name, target, heading)
