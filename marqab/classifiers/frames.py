"""Results as the columns of a table: a written file's, or a pandas DataFrame's."""

from collections.abc import Callable, Mapping
from typing import Any

from marqab.errors import MarqabError
from marqab.labels import Result

_NESTED = ("text", "scores", "dialect_scores", "passages", "words", "error")


def result_cells(result: Mapping[str, Any]) -> dict[str, Any]:
    cells = {name: value for name, value in result.items() if name not in _NESTED}
    cells |= {f"{name}_score": score for name, score in result["scores"].items()}
    if "words" in result:
        cells["words"] = [word["word"] for word in result["words"]]
    return cells


def with_results(frame: Any, column: str, classify: Callable[[list[str]], list[Result]]) -> Any:
    """A copy of the frame with the results added. Its own `label` stays, beside `marqab_label`."""
    if not hasattr(frame, "assign"):
        raise TypeError(f"classify_frame takes a pandas DataFrame, not {type(frame).__name__}.")
    from pandas import DataFrame

    if list(frame.columns).count(column) != 1:
        names = ", ".join(map(repr, frame.columns[:20]))
        raise MarqabError(f"The frame needs one column named {column!r}; it has {names}.")
    values = zip(frame[column], frame[column].isna(), strict=True)
    texts = ["" if is_missing else _as_text(value) for value, is_missing in values]
    # An empty frame gains the same columns, of the same types, as any other.
    results = DataFrame(map(result_cells, classify(texts or [""])))[: len(texts)]
    added = {}
    for name in results:
        own = name
        while own in frame.columns:
            own = f"marqab_{own}"
        added[own] = results[name].array
    return frame.assign(**added)


def _as_text(value: Any) -> str:
    if isinstance(value, bytes | list | dict):
        raise TypeError(f"The column holds {type(value).__name__} values, not texts.")
    return str(value)
