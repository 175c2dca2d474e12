"""The papers' cleaning steps, and tokenizers that have them built in.

A saved model carries its tokenizer, so it reads a new text just as it read those it learnt from.
"""

import re
from collections import Counter
from collections.abc import Sequence

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

PADDING, UNKNOWN, START = SPECIAL = ("[PAD]", "[UNK]", "[START]")
# Words, and each other sign by itself: emoji carry much of the offence.
_UNITS = {"word": r"[\w\p{Mn}]+|\S", "char": "."}
# Function words of Standard Arabic and the main dialects. Negation and the vocative stay.
_STOP_WORDS = (
    "في من الى على عن مع حتى منذ عند بين بعد قبل فوق تحت حول خلال لدى و او ثم بل لكن ان انه انها "
    "لان كي اذا لو كما حيث حين عندما قد لقد سوف هل كل بعض اي غير هو هي هم هن هما انا نحن هذا هذه "
    "ذلك تلك هؤلاء هنا هناك الذي التي الذين ماذا متى اين كيف لماذا كان كانت كانوا يكون تكون له "
    "لها لهم لنا لي به بها بهم فيه فيها منه منها عليه عليها عليهم ايضا فقط جدا اللي ده دي دا دول "
    "كده عشان علشان بس يعني هاد هاي هيدا هيدي هيك شو ليش هاذا هاذي وش ايش شنو واش هادي هاذ ديال "
    "تاع متاع باش كاين راه راهو"
)
_ANY_SPELLING = re.sub("[ىي]", "[ىي]", _STOP_WORDS.replace("ا", "[اأإآ]")).replace(" ", "|")
# Each step's patterns and what replaces them. A link must go before its punctuation does.
STEPS = {
    "links": {r"https?://\S+|www\.\S+|\bURL\b": " "},
    "handles": {r"@\w+": " "},
    "hashtags": {r"#\w+": " "},
    "normalise": {r"[\p{Mn}ـ]": "", "[أإآ]": "ا", "ى": "ي", "ة": "ه"},
    "punctuation": {r"\p{P}+": " "},
    "non-arabic": {r"[^\p{Arabic}\p{Mn}ـ\s]+": " "},
    "stop-words": {rf"\b(?:{_ANY_SPELLING})\b": " "},
}


def cleaner(steps: Sequence[str]) -> list[normalizers.Normalizer]:
    changes = [pair for name in STEPS if name in steps for pair in STEPS[name].items()]
    return [normalizers.Replace(Regex(old), new) for old, new in [*changes, (r"\s+", " ")]]


def clean(texts: Sequence[str], steps: Sequence[str]) -> list[str]:
    normaliser = normalizers.Sequence(cleaner(steps))
    return [normaliser.normalize_str(text).strip() for text in texts]


def with_cleaning(tokenizer: Tokenizer, steps: Sequence[str]) -> Tokenizer:
    """A copy that takes raw text, where the original took text already cleaned by those steps."""
    copy = Tokenizer.from_str(tokenizer.to_str())
    own = [copy.normalizer] if copy.normalizer else []
    copy.normalizer = normalizers.Sequence([*cleaner(steps), normalizers.Strip(), *own])
    return copy


def learn_tokenizer(
    texts: Sequence[str], unit: str, longest: int, fewest: int = 1, most: int = 500_000
) -> Tokenizer:
    """A tokenizer of the `most` common words or characters that occur `fewest` times or more."""
    splitter = pre_tokenizers.Split(Regex(_UNITS[unit]), "removed", invert=True)
    lower = normalizers.Lowercase()
    counts = Counter(
        piece
        for text in set(texts)
        for piece, _ in splitter.pre_tokenize_str(lower.normalize_str(text))
    )
    known = sorted((p for p in counts if counts[p] >= fewest), key=lambda p: (-counts[p], p))
    vocabulary = {piece: index for index, piece in enumerate([*SPECIAL, *known[:most]])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, UNKNOWN))
    tokenizer.normalizer, tokenizer.pre_tokenizer = lower, splitter
    # With a token of its own at the start, no text is empty.
    special = [(START, vocabulary[START])]
    tokenizer.post_processor = processors.TemplateProcessing(f"{START} $A", None, special)
    tokenizer.enable_truncation(longest)
    return tokenizer


def encode(tokenizer: Tokenizer, texts: Sequence[str]) -> list[list[int]]:
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(list(texts))]
