"""Values that are likely to be codes for a gap, or slips, although nobody has declared them."""

import re

import numpy as np

# REDCap's standard codes for missing data, and other usual ones. They are reported, not assumed.
GAP_CODES = (
    *("unk", "nask", "asku", "navu", "nav", "naa", "msk", "dk", "ref", "n/k", "n/d"),
    *("not known", "not asked", "not applicable", "don't know", "refused"),
)
_CODE_LIKE = re.compile(r"-1|-?(9+[5-9]?|8+|7+)")


def is_code_like(number: float) -> bool:
    """Whether it is written as codes for a gap are: 9, 98, 777, -1, -99."""
    return _CODE_LIKE.fullmatch(f"{number:.12g}") is not None


def likely_codes(known: np.ndarray) -> list[float]:
    """Numbers such as 98 and 99 at either end, apart from the rest or alone below zero.

    Example:
        >>> likely_codes(np.array([1, 2, 3, 4, 5, 98, 99, -9.0]))
        [-9.0, 98.0, 99.0]
    """
    if not len(known) or not (is_code_like(known.min()) or is_code_like(known.max())):
        return []
    distinct = np.unique(known)
    ordinary = [at for at in _ends(len(distinct)) if not is_code_like(distinct[at])]
    if len(ordinary) < 2:
        return []
    first, last = min(ordinary), max(ordinary)
    # A value like 8 or 9 that continues the scale belongs to it.
    while last + 1 < len(distinct) and not _apart(distinct[last + 1], distinct[first : last + 1]):
        last += 1
    rest, below = distinct[first : last + 1], distinct[:first]
    if rest[0] >= 0 and np.ptp(rest) > 1:
        below = below[[code < 0 or _apart(code, rest) for code in below]]
    else:
        below = below[[code != -1 and _apart(code, rest) for code in below]]
    # One digit is a code only on a scale of whole numbers, and 7 or 8 only beside 9.
    coded = distinct[-1] > 9 or (distinct[-1] == 9 and (rest % 1 == 0).all())
    above = distinct[last + 1 :] if coded else distinct[:0]
    return [float(code) for code in (*below, *above)]


def usual_span(known: np.ndarray, strays: int = 1) -> tuple[float, float]:
    """The lowest and highest value, without up to `strays` distinct ones far out at an end.

    Those lie further from the others than twice the others' whole span.
    """
    distinct = np.unique(known)
    kept = max(9, len(distinct) - strays, len(distinct) // 2)

    def top(rising: np.ndarray) -> float:
        far = np.diff(rising[kept - 1 :]) > 2 * (rising[kept - 1 : -1] - rising[0])
        return float(rising[kept - 1 + far.argmax()] if far.any() else rising[-1])

    return -top(-distinct[::-1]), top(distinct)


def _ends(count: int) -> list[int]:
    """The positions near either end of a sorted array, where codes can be."""
    return sorted({*range(min(count, 12)), *range(max(0, count - 12), count)})


def _apart(code: float, rest: np.ndarray) -> bool:
    return bool(max(rest[0] - code, code - rest[-1]) > max(np.ptp(rest) / 2, 1))
