"""Saves a network's tables in the form that `classifiers/tables.py` reads."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from marqab.classifiers.network import Network
from marqab.classifiers.tables import TABLE_FILE

# In standard deviations: the step at which 16 levels lose least of a bell-shaped column.
_FOUR_BIT_STEP = 0.34

# The stored numbers, and the scale of each column.
_Part = tuple[np.ndarray, np.ndarray]


def save_tables(network: Network, folder: Path) -> None:
    """The convolution's columns keep 8 bits, since a few large values there carry the most."""
    table, meanings = (t.detach().float().cpu().numpy() for t in (network.table, network.meanings))
    spelt, meant = network.widen.in_features, network.meaning_width
    stored = _named("table", "scale", _in_4_bits(table[:, :spelt]), _in_8_bits(table[:, spelt:]))
    if network.convolution:
        parts = _in_8_bits(meanings[:, :meant]), _in_4_bits(meanings[:, meant:])
        stored |= _named("meanings", "meanings.scale", *parts) | vars(network.dictionary)
    save_file(stored, folder / TABLE_FILE)


def _named(name: str, scale: str, first: _Part, rest: _Part) -> dict[str, np.ndarray]:
    return {name: first[0], f"{name}.rest": rest[0], scale: np.append(first[1], rest[1])}


def _in_8_bits(table: np.ndarray) -> _Part:
    scales = np.quantile(np.abs(table), 0.99999, axis=0, method="higher") / 127
    return _steps(table, scales, 127), scales


def _in_4_bits(table: np.ndarray) -> _Part:
    scales = np.sqrt(np.mean(table**2, axis=0)) * _FOUR_BIT_STEP
    high, low = np.hsplit(_steps(table, scales, 7), 2)
    return (high << 4 | low & 15).view(np.uint8), scales


def _steps(table: np.ndarray, scales: np.ndarray, most: int) -> np.ndarray:
    return np.clip(np.round(table / scales), -most - 1, most).astype(np.int8, order="C")
