"""The analyst's text. A line such as `# groups` sends what follows to that section."""

import re
from collections import defaultdict
from collections.abc import Mapping

from marqab.web.report.document import Block, Bullets, Cell, Paragraph, apart, plain

ANALYSIS = "analysis"
_HEADING = re.compile(r"^#+[ \t]+(\S.*)$", re.MULTILINE)
_BULLET = re.compile(r"^[-*•][ \t]+", re.MULTILINE)


def own_blocks(text: str, sections: Mapping[str, str]) -> dict[str, list[Block]]:
    """By section. `sections` has each one's id under its id and its title, in lower case."""
    found: dict[str, list[Block]] = defaultdict(list)
    opening, *rest = _HEADING.split(plain(text))
    found[ANALYSIS] += _blocks(opening)
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        if section := sections.get(heading.strip().casefold()):
            found[section] += _blocks(body)
        else:
            found[ANALYSIS] += [Paragraph(apart(heading.strip()), "heading"), *_blocks(body)]
    return found


def _blocks(text: str) -> list[Block]:
    blocks: list[Block] = []
    for part in re.split(r"\n\s*\n", text):
        lead, *items = (piece.strip() for piece in _BULLET.split(part))
        blocks += [Paragraph(lead, "own")] if lead else []
        blocks += [Bullets([Cell(apart(item)) for item in items])] if items else []
    return blocks
