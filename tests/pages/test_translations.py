import ast
import pickle
import re

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

from marqab.crawlers.outcomes import Outcome
from marqab.crawlers.urls import parse_target
from marqab.errors import MarqabError
from marqab.jobs.importing import preview_file
from marqab.labels import HATE_DEFINITION
from marqab.translation import (
    LANGUAGES,
    LOCALES,
    PLACEHOLDER,
    Message,
    at,
    pack_message,
    translate,
    unpack_message,
)
from marqab.web.pages.render import STATIC, TEMPLATES, environment
from tests.pages.messages import python_messages

TRANSLATED = [language for language in LANGUAGES if language != "en"]


@pytest.fixture(scope="module")
def used():
    methods = [("**.html", "jinja2.ext:babel_extract")]
    options = {"**.html": {"silent": "false", "extensions": "jinja2.ext.do"}}
    found = extract_from_dir(TEMPLATES, methods, options)
    marked = {first(message): path for path, _, message, _, _ in found}
    written = {each.id: each.place for each in python_messages() if each.id}
    return marked | written | {HATE_DEFINITION: "labels"}


def first(message):
    return message if isinstance(message, str) else message[0]


def messages(language):
    for path in (LOCALES / language).glob("*.po"):
        with path.open("rb") as file:
            yield from (message for message in read_po(file, locale=language) if message.id)


@pytest.mark.parametrize("language", TRANSLATED)
def test_no_string_lacks_a_translation(used, language):
    done = {first(m.id) for m in messages(language) if first(m.string) and not m.fuzzy}
    assert {message: path for message, path in used.items() if message not in done} == {}


def test_no_message_is_finished_before_it_is_looked_up():
    """Use an id and values in place of an f-string, and a `Message` in an `HTTPException`."""
    assert [each.place for each in python_messages() if each.id is None] == []


def test_each_message_has_its_values_and_names_no_command_line_flag():
    for each in python_messages():
        wanted = {name for name, _ in PLACEHOLDER.findall(each.id or "")}
        assert each.values is None or wanted <= each.values, each
    assert [each for each in python_messages() if re.search(r"(^|\W)--[a-z]", each.id or "")] == []


def test_a_message_survives_storage_and_its_values_stay_text():
    limit = Message("Give at most {max_length} characters.", "See --name.", max_length="{place}")
    message = at("a.csv", MarqabError(limit).message)
    for copy in (
        message,
        unpack_message(pack_message(message)),
        pickle.loads(pickle.dumps(message)),
    ):
        assert copy == "a.csv: Give at most {place} characters. See --name."
        assert translate("en", copy) == "a.csv: Give at most {place} characters."
        assert translate("fr", copy) == "a.csv\u00a0: Saisissez au plus {place} caractères."
    for plain in ("Stopped.", "12", '{"id": 1, "cli": 2, "values": 3}', "[" * 5000):
        assert translate("ar", unpack_message(pack_message(plain))) == plain


def test_no_translation_outlives_its_english(used):
    trees = (ast.parse(path.read_bytes()) for path in LOCALES.parent.rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    source = "\n".join(str(node.value) for node in nodes)
    english = [{first(message.id) for message in messages(language)} for language in TRANSLATED]
    assert english[0] == english[1]
    # Some, such as review questions, are looked up through a variable.
    assert [text for text in english[0] - used.keys() if text not in source] == []


@pytest.mark.parametrize("language", TRANSLATED)
def test_translations_keep_their_placeholders(language):
    for message in messages(language):
        if message.pluralizable:
            names = re.findall(r"%\((\w+)\)", " ".join(message.id))
            assert all(form % dict.fromkeys(names, 1) for form in message.string), message.id
        else:
            wanted, given = (
                set(re.findall(r"%\(\w+\)|%", t)) for t in (message.id, message.string)
            )
            assert given == wanted, message.id
            names = [set(PLACEHOLDER.findall(text)) for text in (message.id, message.string)]
            assert names[0] == names[1], message.id


@pytest.mark.parametrize("language", TRANSLATED)
@pytest.mark.parametrize("target", ["{0} words", "https://tiktok.com/a", "https://x.com/home"])
def test_a_refusal_that_quotes_an_address_is_translated(language, target):
    with pytest.raises(MarqabError) as refused:
        parse_target(target)
    shown = translate(language, refused.value.message)
    assert shown != str(refused.value) and target.removeprefix("https://")[:5] in shown


def test_a_files_problem_is_translated_after_its_name_and_row(tmp_path):
    (empty := tmp_path / "empty.csv").write_bytes(b"")
    problem = preview_file(empty, name="a.csv").problem
    assert translate("fr", problem) == "a.csv\u00a0: Le fichier est vide."


def test_every_action_in_the_audit_log_has_a_name():
    source = "".join(path.read_text("utf-8") for path in LOCALES.parent.rglob("*.py"))
    logged = set(re.findall(r'(?:audit|record)\((?:[\w.]+, )*"([a-z_]+\.[a-z_]+)"', source))
    named = environment("en").get_template("access/log_wording.html").module.action_names
    assert "session.start" in logged and logged - named.keys() == set()


def test_every_way_that_collection_ends_has_a_name_and_each_failure_has_advice():
    macros = environment("fr").get_template("sources/status.html").module
    assert [o for o in Outcome if macros.outcome_name(o.value) == o.value] == []
    assert [o for o in Outcome if not (o.ok or macros.advice(o.value, "x"))] == []


def test_every_template_compiles():
    jinja = environment("ar")
    assert all(jinja.get_template(name) for name in jinja.list_templates())


def test_nothing_needs_inline_code_or_another_host():
    banned = re.compile(r"""\s(style|on[a-z]+)=["']|<script(?![^>]*\bsrc=)|(src=|url\()["']?http""")
    files = [*TEMPLATES.rglob("*.html"), *STATIC.rglob("*.css")]
    assert [path.name for path in files if banned.search(path.read_text("utf-8"))] == []
