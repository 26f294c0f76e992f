"""Checks that point at what may be wrong with a column."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from askwise.data.column import Column, merged_spellings
from askwise.data.encoder import is_id_like
from askwise.data.parsing import GAP_WORDS
from askwise.data.schema import Schema
from askwise.text import listed

_CODE_LIKE = re.compile(r"-1|-9+[789]?|9+[789]|-?[78]{2,}")
_MOST_CLASSES = 100  # a target with more is no classification, and is not checked
_BINS = 64


@dataclass(frozen=True)
class Finding:
    column: str
    topic: str
    message: str


def check_column(
    column: Column, series: pl.Series, values: np.ndarray, schema: Schema
) -> list[Finding]:
    """Findings that need no label."""
    known = values[~np.isnan(values)]
    messages = {"id": _id_like(column, series, schema)}
    if column.kind == "text":
        messages["missing code"] = _gap_words(column)
        messages["case"] = merged_spellings(column, series)
    elif column.kind != "empty":
        messages["gap words"] = _words_as_gaps(series, values)
    if column.kind == "numeric" and len(known):
        messages["missing code"] = _numeric_code(known)
        messages["out of range"] = _outside(known, *schema.limits(column.name))
    if len(known) > 1 and known.min() == known.max():
        messages["constant"] = "It holds a single value."
    return [Finding(column.name, topic, text) for topic, text in messages.items() if text]


def check_against_label(
    column: Column, values: np.ndarray, y: np.ndarray, classes: np.ndarray
) -> list[Finding]:
    """Whether the column gives the label away, by its values or by its gaps."""
    if not 2 <= len(classes) <= _MOST_CLASSES:
        return []
    values, y = values[y >= 0], y[y >= 0]
    gap = np.isnan(values)
    messages = {
        "restates target": _restates(column, values[~gap], y[~gap], len(classes)),
        "gaps and label": _gaps_go_with_label(gap, y, classes),
    }
    return [Finding(column.name, topic, text) for topic, text in messages.items() if text]


def _id_like(column: Column, series: pl.Series, schema: Schema) -> str | None:
    if column.name not in schema.keep and is_id_like(column, series):
        return "It looks like an ID, so models leave it out. If it is one, use `start --id`."
    return None


def _gap_words(column: Column) -> str | None:
    words = [w for w in column.levels if w.lower() in GAP_WORDS or re.fullmatch(r"-9{2,}", w)]
    if not words:
        return None
    return (
        f"It holds {listed(words)}, kept as a category. If that means a gap, "
        f"add --missing {f'{column.name}={words[0]}'!r}."
    )


def _words_as_gaps(series: pl.Series, values: np.ndarray) -> str | None:
    cells = series.filter(np.isnan(values)).cast(pl.String).str.strip_chars().drop_nulls()
    words = [word for word in cells.unique().sort() if word.lower() in GAP_WORDS]
    return f"It holds {listed(words)}, which is read as a gap." if words else None


def likely_code(known: np.ndarray) -> float | None:
    """A value such as -999 at either end, apart from the rest or alone below zero."""
    for end in (known.min(), known.max()):
        rest = known[known != end]
        if not len(rest) or not _CODE_LIKE.fullmatch(f"{end:.12g}"):
            continue
        apart = np.abs(rest - end).min() > np.ptp(rest) / 2 > 0
        if (apart and end != -1) or end < 0 <= rest.min() < rest.max() - 1:
            return float(end)
    return None


def _numeric_code(known: np.ndarray) -> str | None:
    if (code := likely_code(known)) is None:
        return None
    return (
        f"{code:.0f} stands apart from the other values, in {(known == code).sum():,} "
        f"rows. If it means a gap, add --missing={code:.0f} (or COLUMN={code:.0f})."
    )


def _outside(known: np.ndarray, low: float, high: float) -> str | None:
    if np.isinf([low, high]).all():
        return _far_out(known)
    outside = known[(known < low) | (known > high)]
    if not len(outside):
        return None
    return f"Values outside its range count as gaps: {len(outside):,}, such as {outside[0]:g}."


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


def _far_out(known: np.ndarray) -> str | None:
    low, high = usual_span(known)
    for end in (known.min(), known.max()):
        if not low <= end <= high and not _CODE_LIKE.fullmatch(f"{end:.12g}"):
            return (
                f"{end:g} lies far from the rest, which run from {low:g} to {high:g}. "
                "If it is a mistake, correct it or set --range."
            )
    return None


def _restates(column: Column, values: np.ndarray, y: np.ndarray, n_classes: int) -> str | None:
    if len(y) < 20:
        return None
    if column.kind == "text":
        bins = values.astype(np.intp)
    else:
        # Each class's lowest value is an edge too, so that a clean threshold is found.
        lowest = [values[y == c].min() for c in range(n_classes) if (y == c).any()]
        steps = np.linspace(0, 1, min(_BINS, len(y) // 10))
        bins = np.searchsorted(np.union1d(np.quantile(values, steps), lowest), values, "right")
    counts = pl.DataFrame({"bin": bins, "y": y}).group_by("bin", "y").len()
    best = counts.group_by("bin").agg(pl.col("len").max())["len"].to_numpy()
    errors, guessing = len(y) - best.sum(), len(y) - np.bincount(y).max()
    if len(best) > len(y) / 4 or guessing < 5 or errors > 0.02 * guessing:
        return None
    return (
        f"It alone gives the label in {best.sum() / len(y):.1%} of the rows. If it restates the "
        "target or is known only afterwards, leave it out with --ignore."
    )


def _gaps_go_with_label(gap: np.ndarray, y: np.ndarray, classes: np.ndarray) -> str | None:
    n_gaps, n_known = gap.sum(), (~gap).sum()
    if min(n_gaps, n_known) < 10:
        return None
    lacking, having = (np.bincount(y[rows], minlength=len(classes)) for rows in (gap, ~gap))
    overall = (lacking + having) / len(y)
    difference = lacking / n_gaps - having / n_known
    z = difference / np.sqrt(overall * (1 - overall) * (1 / n_gaps + 1 / n_known))
    c = int(z.argmax())
    # Four standard errors, since every column and class gets a try.
    if z[c] < 4 or difference[c] < 0.03:
        return None
    return (
        f"Its gaps go with the label: {lacking[c] / n_gaps:.0%} of the rows that lack it are "
        f"{str(classes[c])!r}, against {having[c] / n_known:.0%} of the others."
    )
