"""Handles, names, e-mail addresses and phone numbers, taken out of text."""

import re
from collections.abc import Collection, Iterable

USER, EMAIL, PHONE = "@user", "[email]", "[phone]"

# YouTube's Arabic handles have dots and hyphens in them too.
_NAME = r"[{0}_](?:[{0}_.-]*[{0}_])?|\w+(?:[.-]\w+)*"
_LATIN = "A-Za-z0-9À-ÖØ-öø-ɏ"
# A handle that does not touch the Latin word or the number before it, and so is no address.
LONE_HANDLE = re.compile(rf"(?<![A-Za-z0-9._%+-])[@＠]({_NAME.format('A-Za-z0-9')})")
_AT_SIGN = re.compile(r"[@＠﹫]|%40|[(\[](?:at|AT)[)\]]")
# Right-to-left keyboards put invisible marks after the sign, and WhatsApp wraps a full name.
_ADDRESS_OR_HANDLE = re.compile(
    rf"(?P<email>(?<![{_LATIN}])[{_LATIN}][{_LATIN}._%+-]{{0,63}} ?"
    r"(?:(?<! )(?:[@＠﹫]|%40)|[@＠﹫] |[(\[](?:at|AT)[)\]] ?)"
    r"(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24})"
    r"|(?:[@＠﹫]|(?<=/)%40)(?:\u2068[^\u2069\n@]{1,60}\u2069"
    rf"|[\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2068~]{{0,4}}(?P<name>{_NAME.format(_LATIN)}))"
)
_PROFILE_LINK = re.compile(
    r"(?<![A-Za-z0-9-])("
    r"(?:facebook\.com/(?:profile\.php\?id=|people/)|t\.me/s/"
    r"|(?:instagram\.com/stories|linkedin\.com/in|snapchat\.com/add|youtube\.com/user)/)"
    r"|(?:(?:twitter|x|instagram|facebook|fb)\.com|(?:t|m|telegram)\.me)/"
    r"(?!(?:i|c|p|s|tv|reels?|share|watch|groups|pages|people|events|videos?|photos?|hashtag"
    r"|search|intent|home|explore|stories|joinchat|\w+\.php|\d+)(?!\w)))"
    r"((?<=/people/)[^\s/@]{1,200}/\w+|[A-Za-z0-9_%](?:[A-Za-z0-9_.%-]*[A-Za-z0-9_])?)",
    re.IGNORECASE,
)

# `\d` takes in Arabic-Indic digits, and direction marks often sit between the groups.
_DIGITS = re.compile(
    r"\d(?:[ \u00a0\u202f.()/_ـ\u200e\u200f\u202a-\u202e\u2066-\u2069\u2010-\u2013"
    r"\ufe0f\u20e3-]{0,3}\d){6,}"
)
NUMBER = re.compile(rf"[+(]{{0,2}}{_DIGITS.pattern}\+?")
_DATE = r"(?:\d\d?[./-]\d\d?[./-](?:\d{4}|\d\d)|\d{4}[./-]\d\d?[./-]\d\d?)(?![./-]?\d)"
# Links, dates and times are matched only so that their digits are passed over.
_NUMBER_IN_TEXT = re.compile(
    r"(?P<link>(?:https?://|www\.|\.[a-z]{2,3}/)[!-~]+)"
    rf"|{_DATE}|\d\d?:\d\d(?::\d\d)?(?!\d)|(?P<number>{NUMBER.pattern})"
)
_NUMBER_IN_LINK = re.compile(r"(\.me/|phone=)(?:\+|%2B)?\d{7,15}(?!/?\d)")
_INTRODUCES_PHONE = re.compile(
    r"(?:اتصل|اتصال(?!ات)|(?<!ال)تواصل|هاتف|تل[يى]?فون|جوال|موبايل|واتس|وتس|رقم[يهكون]|نمر[ةت]"
    r"|\bt[eé]l\b|phone|\bcall\b|appel|whats|mobile|num[eé]ro)\D{0,15}$",
    re.IGNORECASE,
)
_INTRODUCES_FIGURE = re.compile(
    r"(?:[$€£#]|(?:سعر|ثمن|مبلغ|ميزاني[ةه]|عدد(?: \w+)?"
    r"|\b(?:id|isbn|prix|price|budget))[ :=]{1,3})$",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r" ?(?:[$€£%٪]|لير|دينار|دولار|درهم|ريال|جنيه|يورو|شيكل|نسم[ةه]|ناخب|مشاهد|متابع|مستخدم|مواطن"
    r"|لاجئ|قتيل|مليون|مليار|(?:صوتا?|شخصا?|دج|[لدرج]\.[لسكمتجعإأق]|usd|eur|lbp|sar|aed|egp|iqd|dzd"
    r"|tnd|dhs?|(?-i:DA|DT|MAD)|euros?|dollars?|dinars?|dirhams?|votes|voix|views|vues|people)\b)",
    re.IGNORECASE,
)
_DAY, _MONTH, _YEAR = r"(?:0[1-9]|[12]\d|3[01])", r"(?:0[1-9]|1[0-2])", r"(?:19\d\d|20[0-3]\d)"
# Dates, a law's number and year, decimals and a range of round numbers, in Western digits.
_FIGURE = re.compile(
    rf"{_YEAR}{_MONTH}{_DAY}(?:_\d+)?|(?:{_DAY}-)?{_DAY}([ /]?){_MONTH}\1{_YEAR}"
    rf"|[1-9]\d{{0,4}}/{_YEAR}"
    r"|\d+\.\d+(?:[ –-]+\d+\.\d+)?|[1-9]\d{0,2}(?:\.\d{3})+|[1-9](?: \d{3})+|\d+00 ?[–-] ?\d+00"
)


def mask(text: str, names: Iterable[str] = (), public: Collection[str] = ()) -> str:
    """`names` are people known to be tagged. Those in `public`, in lower case, are left."""

    def address_or_handle(found: re.Match[str]) -> str:
        if found["email"]:
            return EMAIL
        return found[0] if (found["name"] or "").casefold() in public else USER

    def profile(found: re.Match[str]) -> str:
        return found[0] if found[2].casefold() in public else found[1] + USER

    if names:
        # Addresses first, or a name inside one would leave the rest of it standing.
        text = _ADDRESS_OR_HANDLE.sub(lambda found: EMAIL if found["email"] else found[0], text)
        text = mask_names(text, names, public)
    if _AT_SIGN.search(text):
        text = _ADDRESS_OR_HANDLE.sub(address_or_handle, text)
    if "/" in text:
        text = _PROFILE_LINK.sub(profile, text)
    return _NUMBER_IN_TEXT.sub(_mask_phone, text) if _DIGITS.search(text) else text


def mask_names(text: str, names: Iterable[str], public: Collection[str] = ()) -> str:
    # Longest first, so that a full name is not left half masked by a shorter one.
    for name in sorted(names, key=len, reverse=True):
        if (bare := name.lstrip("@").strip()) and bare.casefold() not in public:
            exact = re.escape(bare)
            # A name of several words is masked even where it touches a prefix such as و.
            whole = exact if " " in bare else rf"(?<![\w@]){exact}(?!\w)"
            text = re.sub(rf"@{exact}(?!\w)|{whole}", USER, text)
    return text


def is_masked_form(stored: str, seen: str) -> bool:
    """Whether the two differ only by details that were not yet masked when one was stored."""
    if stored == seen:
        return False
    watched = {found[2].casefold() for found in _PROFILE_LINK.finditer(seen)}
    return mask_stored(stored, watched) == seen


def mask_stored(text: str, public: Collection[str]) -> str:
    """Mask what an earlier Marqab missed. A lone handle that it left is a watched account's."""
    return mask(text, public={*public, *(name.casefold() for name in LONE_HANDLE.findall(text))})


def names_someone(identifier: str) -> bool:
    """Whether an id is a phone number, or has a handle, an address or a profile's link in it."""
    is_phone = identifier.startswith("+") and NUMBER.fullmatch(identifier)
    return bool(
        is_phone or _ADDRESS_OR_HANDLE.search(identifier) or _PROFILE_LINK.search(identifier)
    )


def _mask_phone(found: re.Match[str]) -> str:
    if found["link"]:
        return _NUMBER_IN_LINK.sub(rf"\1{PHONE}", found[0])
    if not (number := found["number"]):
        return found[0]
    before = found.string[max(0, found.start() - 30) : found.start()]
    if not _is_phone(number, before, found.string[found.end() : found.end() + 12]):
        return number
    # A bracket that closes after the number belongs to the sentence.
    return "(" * (number.startswith("(") and ")" not in number) + PHONE


def _is_phone(number: str, before: str, after: str) -> bool:
    """Amounts, years and long ids are what a post says, so they stay."""
    number = "".join(str(int(sign)) if sign.isdecimal() else sign for sign in number)
    groups = re.findall(r"\d+", number)
    digits = "".join(groups)
    if min(map(len, groups)) > 15 or len(set(digits)) == 1:
        return False
    if _UNIT.match(after) and not digits.startswith("0"):
        return False
    if "+" in number or _INTRODUCES_PHONE.search(before):
        return True
    if _FIGURE.fullmatch(number):
        return False
    longer = [group for group in groups if len(group) > 2]
    is_years = longer and all(len(group) == 4 and 1300 < int(group) < 2100 for group in longer)
    return (
        digits.startswith("0")
        or not (
            len(digits) < 8
            or min(map(len, groups)) > 13
            or digits.endswith("000")
            or _INTRODUCES_FIGURE.search(before)
            # It is part of a code, such as AB12345678CD.
            or re.fullmatch("[A-Za-z]{2}", before[-1:] + after[:1])
            or (max(map(len, groups)) < 6 and any(len(group) == 1 for group in groups[2:]))
            or is_years
        )
    )
