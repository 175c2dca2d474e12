"""Contact details taken out of text that is to be shared as a corpus."""

import re

_EMAIL = re.compile(r"(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+")
_ENDINGS = "com|net|org|info|me|co|io|tv|ly|be|gl|gg|app|link|watch|news|gov|edu|fr|uk|eg|ma|dz|tn"
_LINK = re.compile(
    r"(?:https?://|www\.)[^\s<>]+"
    r"|(?<![A-Za-z0-9.-])(?:[A-Za-z0-9-]{1,63}\.){1,8}"
    rf"(?:[a-z]{{2,10}}/[^\s<>]+|(?:{_ENDINGS}|lb|sa|iq|jo|sy|ae)(?![A-Za-z0-9]))",
    re.IGNORECASE,
)
# `\d` takes in Arabic-Indic digits, and direction marks often sit between the groups.
_NUMBER = re.compile(r"[+(]{0,2}\d(?:[ \u00a0.()/\u200e\u200f\u2010-\u2013-]{0,3}\d){6,}\+?")
_NOT_A_PHONE = re.compile(
    r"\d{1,2}[./-]\d{1,2}[./-]\d{4}|\d{4}[./-]\d{1,2}[./-]\d{1,2}|(19|20)\d\d ?[/–-] ?(19|20)\d\d"
)


def mask_contacts(text: str) -> str:
    """E-mail addresses, links and numbers of seven digits or more, other than dates."""
    text = _LINK.sub("[link]", _EMAIL.sub("[email]", text))
    return _NUMBER.sub(lambda m: m[0] if _NOT_A_PHONE.fullmatch(m[0]) else "[phone]", text)
