"""Labels that a row does not state, but that follow from its source or its other labels."""

from collections import Counter

from marqab.text import words
from marqab.training.heads import Example

_REGIONS = {
    country: dialect
    for dialect, countries in {
        "maghrebi": "MA DZ TN LY",
        "egyptian": "EG",
        "levantine": "LB SY JO PS",
        "gulf": "SA KW QA BH AE OM",
        "iraqi": "IQ",
        "sudanese": "SD",
        "yemeni": "YE",
    }.items()
    for country in countries.split()
}
# No labelled corpus has these, so the few rows from their countries count for more.
RARE_DIALECTS, _RARE_WEIGHT = ("sudanese", "yemeni"), 2.5
# A word is French or English unless Arabizi rows use it this many times as often.
_ARABIZI_RATIO = 4
_FOREIGN_SHARE, _DOUBTFUL_SHARE, _FEWEST_WORDS = 0.85, 0.6, 4


def add_weak_labels(rows: list[Example]) -> None:
    """Changes the rows, whose text must be folded."""
    for row in rows:
        if region := _REGIONS.get(row.get("country", "")):
            row.setdefault("region", region)
        if row.get("region") in RARE_DIALECTS:
            row["weights"] = row.get("weights", {}) | {"dialect": _RARE_WEIGHT}
        if row.get("language", "ar") != "ar":
            row["dialect"] = "not_arabic"
        elif row.get("dialect") == "not_arabic":
            row["language"] = "other"
        if row.get("hate") and "offensive" not in row:
            row["offensive"] = 1
        if row.get("offensive") == 0:
            row.setdefault("hate", 0)
            row.setdefault("violence", 0)
    _find_foreign_rows([row for row in rows if not has_arabic(row["text"])])


def has_arabic(text: str) -> bool:
    return any("ا" <= character <= "ي" for character in text)


def _find_foreign_rows(latin: list[Example]) -> None:
    """Many comments from the Maghreb are wholly in French, whatever their source says."""
    counts = {language: Counter[str]() for language in ("ar", "fr", "en", "other")}
    for row in latin:
        counts[row.get("language", "ar")].update(words(row["text"]))
    totals = {language: own.total() + 1 for language, own in counts.items()}

    def rate(language: str, word: str) -> float:
        return counts[language][word] / totals[language]

    for row in (row for row in latin if "language" not in row):
        own = words(row["text"])
        shares = {
            language: sum(rate(language, w) * _ARABIZI_RATIO >= rate("ar", w) for w in own)
            / max(1, len(own))
            for language in ("fr", "en")
        }
        if max(shares.values()) >= _FOREIGN_SHARE and len(own) >= _FEWEST_WORDS:
            french = sum(rate("fr", word) > rate("en", word) for word in own) > len(own) / 2
            row |= {"dialect": "not_arabic", "language": "fr" if french else "en"}
        elif max(shares.values()) >= _DOUBTFUL_SHARE:
            row.pop("dialect", None)
            row["any_language"] = True
