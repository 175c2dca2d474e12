"""Makes the texts on which a student learns, in other processes: it is all plain Python."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from random import Random

from marqab.classifiers.cpu import cores
from marqab.classifiers.tokens import Tokens, tokenise
from marqab.training.made.variants import Variants, respelt

_SHEET_SIZE = 200_000


@dataclass
class Sheet:
    """The teachers read `texts` and `tokens`; the student reads them as `respelt`."""

    texts: list[str]
    tokens: Tokens
    respelt: Tokens


def sheets(texts: list[str], harmful: list[str], count: int, seed: int) -> Iterator[Sheet]:
    """Starts making them at once, so they are ready by the time the teachers are."""
    sizes = [min(_SHEET_SIZE, count - start) for start in range(0, count, _SHEET_SIZE)]
    pool = ProcessPoolExecutor(max(1, cores() // 2), get_context("spawn"))
    made = [pool.submit(_sheet, texts, harmful, n, f"{seed} {i}") for i, n in enumerate(sizes)]
    pool.shutdown(wait=False)
    return (made.pop(0).result() for _ in sizes)


def _sheet(texts: list[str], harmful: list[str], size: int, seed: str) -> Sheet:
    random = Random(seed)
    variants = Variants(texts, harmful, random)
    drawn = [variants.draw() for _ in range(size)]
    return Sheet(drawn, tokenise(drawn), tokenise([respelt(text, random) for text in drawn]))
