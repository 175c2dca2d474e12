"""The 95% interval of a share."""

from math import sqrt

Z = 1.959963984540054


def share(
    part: int, whole: int, effect: float = 1
) -> tuple[float, float, float] | tuple[None, None, None]:
    """A share, and Wilson's interval for `whole / effect` independent posts."""
    if not whole:
        return None, None, None
    rate, size = part / whole, whole / effect
    centre = (rate * size + Z**2 / 2) / (size + Z**2)
    margin = Z * sqrt(rate * (1 - rate) * size + Z**2 / 4) / (size + Z**2)
    return rate, 0.0 if part == 0 else centre - margin, 1.0 if part == whole else centre + margin
