"""Finds, in the Python source, every message that a page can show."""

import ast
from dataclasses import dataclass
from functools import cache

from marqab.translation import LOCALES

PACKAGE = LOCALES.parent
# These errors are for whoever runs the commands, or for a program that expects English.
TERMINAL_ONLY = (
    *("__init__.py", "settings.py", "cli/", "compare/", "training/", "classifiers/frames.py"),
    *("classifiers/classifier.py", "stream/endpoint.py", "stream/recovery.py", "stream/worker.py"),
    *("jobs/remote.py", "jobs/doctor.py", "files/output/", "web/compat/", "web/demo/"),
    *("web/server.py", "web/access/hosts.py", "storage/upkeep/", "storage/engines.py"),
    *("storage/schema.py", "storage/promotion.py", "storage/collection/dead_letters.py"),
)
MARKERS = {"Message", "N_", "gettext", "ngettext"}
RESPONSES = {"HTTPException", "error_response"}


@dataclass(frozen=True)
class Found:
    place: str
    # None for words that were put together before they could be looked up.
    id: str | None
    values: frozenset[str] | None = None


@cache
def python_messages():
    trees = {
        path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes())
        for path in PACKAGE.rglob("*.py")
    }
    nodes = {path: list(ast.walk(tree)) for path, tree in trees.items()}
    classes = [node for walk in nodes.values() for node in walk if isinstance(node, ast.ClassDef)]
    errors = {"MarqabError"}
    while new := {c.name for c in classes if errors & set(map(name_of, c.bases))} - errors:
        errors |= new
    found = []
    for path, walk in nodes.items():
        takers = MARKERS if path.startswith(TERMINAL_ONLY) else MARKERS | errors | RESPONSES
        variables = {
            name_of(node.targets[0]): node.value for node in walk if isinstance(node, ast.Assign)
        }
        for call in walk:
            if isinstance(call, ast.Call) and name_of(call.func) in takers:
                found += message_of(call, variables, f"{path}:{call.lineno}")
    return found


def message_of(call, variables, place):
    taker = name_of(call.func)
    for argument in call.args:
        if isinstance(argument, ast.Name):
            argument = variables.get(argument.id, argument)
        if isinstance(argument, ast.Call) and name_of(argument.func) in ("Message", "at"):
            return []
        for text in [argument.body, argument.orelse] if hasattr(argument, "body") else [argument]:
            if isinstance(text, ast.JoinedStr | ast.BinOp):
                return [Found(place, None)]
            if (
                isinstance(text, ast.Constant)
                and isinstance(text.value, str)
                and (taker in MARKERS or " " in text.value)
            ):
                names = frozenset(keyword.arg for keyword in call.keywords)
                filled_here = taker not in MARKERS - {"Message"} and None not in names
                id = None if taker in RESPONSES else text.value
                return [Found(place, id, names if filled_here else None)]
    return []


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)
