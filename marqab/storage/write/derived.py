"""The columns of a post that follow from its others, and are stored so that counting is quick."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b

from marqab.copies import without_tags, wording_of
from marqab.counted import BITS, Verdict, marks_of
from marqab.facets import NO_LANGUAGE
from marqab.groups import OTHER_GROUP
from marqab.storage.columns import pack, unpack
from marqab.storage.lots import lot_of
from marqab.storage.query.words import fold_words
from marqab.storage.write.rows import PostRow

# More than any post has had, and small enough that no sum overflows.
_MOST_INTERACTIONS = 10**10
_OTHER_GROUP = pack([OTHER_GROUP])


def derive(row: PostRow) -> None:
    """Set every such column but `wording`, which changes only with the text."""
    row.scope = scope_id(row.watches, row.subjects, row.kept)
    row.marks = _marks(row.label, row.categories, row.traits, row.cleared)
    # Some models name no group and no language.
    row.groups = (row.groups or _OTHER_GROUP) if row.marks & BITS["identity"] else ""
    row.language = row.language or _language(row)
    interactions = (row.reactions or 0) + (row.replies or 0) + (row.shares or 0)
    row.interactions = min(interactions, _MOST_INTERACTIONS)
    row.conversation = _digest(f"{row.platform}\0{row.thread_id or row.parent_id or row.id}")
    row.lot = lot_of(_digest(f"{row.id}\0{row.platform}"), row.marks)


def set_wordings(rows: Sequence[PostRow]) -> None:
    found = wordings({row.text: row.words for row in rows})
    for row in rows:
        row.wording = found[row.text]


def wordings(words: Mapping[str, str]) -> dict[str, int]:
    """By text, from its folded words. Only a text with a tag or a link is folded again."""
    tagged = [text for text in words if "#" in text or "@" in text or "://" in text]
    plain = dict(zip(tagged, fold_words(list(map(without_tags, tagged))), strict=True))
    return {text: wording_of(plain.get(text, own)) for text, own in words.items()}


@lru_cache(maxsize=4096)
def scope_id(watches: str, subjects: str = "", kept: str = "") -> int:
    """A digest, so that every process finds the same number without asking the database."""
    return _digest(f"{watches}\0{subjects}" + (kept and f"\0{kept}"))


@lru_cache(maxsize=4096)
def _marks(label: str, categories: str, traits: str, cleared: bool) -> int:
    return marks_of(Verdict(label, unpack(categories), unpack(traits), bool(cleared)))


def _language(row: PostRow) -> str:
    if row.script == "none":
        return NO_LANGUAGE
    return "other" if row.dialect == "not_arabic" else "ar"


def _digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1
