"""Contact details taken out of text that is to be shared as a corpus."""

import re

from marqab.masking import NUMBER, PHONE, mask

_ENDINGS = "com|net|org|info|me|co|io|tv|ly|be|gl|gg|app|link|watch|news|gov|edu|fr|uk|eg|ma|dz|tn"
_LINK = re.compile(
    r"(?:https?://|www\.)[^\s<>]+"
    r"|(?<![A-Za-z0-9.-])(?:[A-Za-z0-9-]{1,63}\.){1,8}"
    rf"(?:[a-z]{{2,10}}/[^\s<>]+|(?:{_ENDINGS}|lb|sa|iq|jo|sy|ae)(?![A-Za-z0-9]))",
    re.IGNORECASE,
)
_NOT_A_PHONE = re.compile(
    r"\d{1,2}[./-]\d{1,2}[./-]\d{4}|\d{4}[./-]\d{1,2}[./-]\d{1,2}|(19|20)\d\d ?[/–-] ?(19|20)\d\d"
)


def mask_contacts(text: str) -> str:
    """Stricter than capture: links go too, and all numbers of seven digits or more but dates."""
    text = _LINK.sub("[link]", mask(text))
    return NUMBER.sub(lambda m: m[0] if _NOT_A_PHONE.fullmatch(m[0]) else PHONE, text)
