"""Finding things in a page's HTML."""

from lxml.etree import iterwalk
from lxml.html import HtmlElement

_BLOCKS = ("p", "br", "div", "li", "blockquote")


def has_class(*names: str) -> str:
    return _has_word("class", names)


def has_property(*names: str) -> str:
    """A schema.org property, in microdata or in RDFa."""
    rdfa = (*names, *(f"schema:{name}" for name in names))
    return f"{_has_word('itemprop', names)} or {_has_word('property', rdfa)}"


def _has_word(attribute: str, words: tuple[str, ...]) -> str:
    spaced = f"concat(' ', normalize-space(@{attribute}), ' ')"
    any_word = " or ".join(f"contains({spaced}, ' {word} ')" for word in words)
    return f"(@{attribute} and ({any_word}))"


def first_of(root: HtmlElement, *conditions: str) -> HtmlElement | None:
    """The first element to meet the first condition that any meets."""
    found = (element for each in conditions for element in root.xpath(f"(.//*[{each}])[1]"))
    return next(found, None)


def lines_of(element: HtmlElement) -> str:
    pieces = []
    for event, node in iterwalk(element, events=("start", "end", "comment", "pi")):
        if event == "start":
            pieces.append(node.text or "")
        elif node is not element:
            pieces.append("\n" * (node.tag in _BLOCKS) + (node.tail or ""))
    return "\n".join(filter(None, map(str.strip, "".join(pieces).split("\n"))))
