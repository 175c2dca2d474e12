"""What people type into a search: words, "phrases", -exclusions, OR and brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from marqab.errors import MarqabError
from marqab.storage.query.words import Phrase, phrases

MOST_DEPTH = 8
_OR, _AND, _NOT = ("OR", "OU", "أو", "او", "|"), ("AND", "ET"), ("NOT", "-")
_TOKEN = re.compile(r'[()|]|(?<![^\s(|])-(?=\S)|(?<![^\s(|-])["“«][^"”»]*["”»]?|[^\s()|]+')
_OPEN_QUOTATION = re.compile(r'["“«][^"”»]*')


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Query", ...]


@dataclass(frozen=True)
class Not:
    part: "Query"


Query = Phrase | AllOf | AnyOf | Not


@lru_cache(maxsize=256)
def parse_query(text: str) -> Query | None:
    """`a b OR c` is `(a b) OR c`. A bracket left open is closed, and `None` means no words."""
    tokens, parts = _TOKEN.findall(text)[::-1], []
    while tokens:
        parts.append(_alternatives(tokens, depth=0))
    return _joined(AllOf, parts)


def both(search: str | None, other: str) -> str:
    """A search for what both find."""
    return f"({_closed(search)}) ({_closed(other)})" if search else other


def _closed(search: str) -> str:
    """An open quotation or bracket would swallow what follows, and a stray one would end ours."""
    depth = 0

    def mended(match: re.Match[str]) -> str:
        nonlocal depth
        token = match[0]
        if token == ")" and not depth:
            return ") ("
        depth += (token == "(") - (token == ")")
        return token + '"' * bool(_OPEN_QUOTATION.fullmatch(token))

    return _TOKEN.sub(mended, search) + ")" * depth


def any_spelling(*spellings: str) -> Query | None:
    """Any of these words or phrases, however it is written."""
    return _joined(AnyOf, list(phrases(spellings)))


def wanted_phrases(query: Query | None) -> Iterator[Phrase]:
    """Those that a match may have, as against those that it must not."""
    if isinstance(query, Phrase):
        yield query
    elif isinstance(query, AllOf | AnyOf):
        for part in query.parts:
            yield from wanted_phrases(part)


def required(query: Query | None) -> Query | None:
    """The query with no exclusions, which an index can answer; `None` if any post may match."""
    if not isinstance(query, AllOf | AnyOf):
        return query if isinstance(query, Phrase) else None
    parts = list(map(required, query.parts))
    return None if isinstance(query, AnyOf) and None in parts else _joined(type(query), parts)


def _alternatives(tokens: list[str], depth: int) -> Query | None:
    """Takes tokens from the end of the list, up to a closing bracket."""
    if depth > MOST_DEPTH:
        raise MarqabError("A search may have brackets {most} deep at most.", most=MOST_DEPTH)
    runs: list[list[Query | None]] = [[]]
    negated = False
    while tokens and (token := tokens.pop()) != ")":
        if token in _OR:
            runs.append([])
        elif token not in (*_AND, *_NOT):
            part = _alternatives(tokens, depth + 1) if token == "(" else any_spelling(token)
            runs[-1].append(Not(part) if part and negated else part)
        negated = token in _NOT
    return _joined(AnyOf, [_joined(AllOf, run) for run in runs])


def _joined(kind: type[AllOf] | type[AnyOf], parts: list[Query | None]) -> Query | None:
    found = tuple(dict.fromkeys(part for part in parts if part))
    return kind(found) if found[1:] else next(iter(found), None)
