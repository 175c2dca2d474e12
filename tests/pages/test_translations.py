import ast
import re

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

from marqab.crawlers.outcomes import Outcome
from marqab.crawlers.urls import parse_target
from marqab.errors import MarqabError
from marqab.jobs.importing import preview_file
from marqab.labels import HATE_DEFINITION
from marqab.translation import LANGUAGES, LOCALES
from marqab.web.pages.messages import translate_message
from marqab.web.pages.render import STATIC, TEMPLATES, environment

TRANSLATED = [language for language in LANGUAGES if language != "en"]


@pytest.fixture(scope="module")
def used():
    methods = [("**.html", "jinja2.ext:babel_extract")]
    options = {"**.html": {"silent": "false", "extensions": "jinja2.ext.do"}}
    found = extract_from_dir(TEMPLATES, methods, options)
    marked = {first(message): path for path, _, message, _, _ in found}
    return marked | python_messages() | {HATE_DEFINITION: "labels"}


def python_messages():
    found = {}
    for path in LOCALES.parent.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_bytes())):
            name = isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2]
            marked = name in ("Message", "N_", "gettext", "ngettext")
            if marked or (name and name.endswith("Error") and call.keywords):
                texts = [arg.value for arg in call.args if isinstance(arg, ast.Constant)]
                found |= dict.fromkeys(texts[:1], path.name)
    return found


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


def test_no_translation_outlives_its_english(used):
    trees = (ast.parse(path.read_bytes()) for path in LOCALES.parent.rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    source = "\n".join(str(node.value) for node in nodes)
    english = [{first(message.id) for message in messages(language)} for language in TRANSLATED]
    assert english[0] == english[1]
    pieces = {text: text.removesuffix(".").split("{}") for text in english[0] - used.keys()}
    assert [
        text for text, fixed in pieces.items() if any(p.strip() not in source for p in fixed)
    ] == []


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


@pytest.mark.parametrize("language", TRANSLATED)
@pytest.mark.parametrize("target", ["{0} words", "https://instagram.com/a", "https://x.com/home"])
def test_a_refusal_that_quotes_an_address_is_translated(language, target):
    with pytest.raises(MarqabError) as refused:
        parse_target(target)
    shown = translate_message(language, str(refused.value))
    assert shown != str(refused.value) and target.removeprefix("https://")[:5] in shown
    assert translate_message("en", str(refused.value)) == str(refused.value)


def test_a_files_problem_is_translated_after_its_name_and_row(tmp_path):
    (empty := tmp_path / "empty.csv").write_bytes(b"")
    problem = preview_file(empty, name="a.csv").problem
    assert translate_message("fr", problem) == "a.csv\u00a0: Le fichier est vide."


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
