"""Columns that name or number the records, or the persons behind them, and so leak the label."""

import re

import numpy as np
import polars as pl

from askwise.data.column import Column
from askwise.data.parsing import as_text, plain
from askwise.data.schema import Schema
from askwise.errors import AskwiseError

_PANDAS_INDEX = r"index|unnamed: 0(\.\d)?|__index_level_\d__"
_ID_NAME = re.compile(rf"(?i:(^|[\W_])id$|[\W_]n[or]\.?$|^({_PANDAS_INDEX})$)|[a-z](ID|Id)$")
_INDEX_NAME = re.compile(r"(?i)[\W_]index$")
_PERSON = re.compile(r"(?i)patient|subject|person|participant|customer|household|user|mrn")
_FEWEST_IDS = 20
_FEWEST_SHUFFLED = 50  # fewer measurements, such as ages, may all differ by chance
_FEWEST_GROUPS = 15
_FEWEST_PERSONS = 10  # in a column whose name says so
_TOP = 200  # the rows by which most columns are ruled out, which spares reading them


def is_id_like(column: Column, series: pl.Series, schema: Schema) -> bool:
    """Text that hardly repeats, or distinct whole numbers with a name like `customer_id`."""
    known = series.count()
    if column.kind == "text":
        declared = len(schema.codebook[column.name].choices)
        return len(column.levels) - declared >= max(_FEWEST_IDS, 0.8 * known)
    if column.kind != "numeric" or known < _FEWEST_IDS:
        return False
    named = _ID_NAME.search(column.name) is not None
    if not (named or _INDEX_NAME.search(column.name)):
        return False
    values, _ = column.read(series)
    distinct = (values % 1 == 0).all() and len(np.unique(values)) >= 0.9 * known
    # A price index does not run nearly in sequence.
    return bool(distinct and (named or np.ptp(values) < 2 * known))


def in_long_runs(strata: np.ndarray) -> bool:
    """Whether the label changes from row to row far less often than in a shuffled table."""
    strata = strata[strata >= 0]
    if len(strata) < _FEWEST_IDS:
        return False
    return bool(_differences(strata).mean() < 0.25 * _unlikeness(strata))


def numbers_the_rows(cells: pl.Series, schema: Schema, first: bool, runs: bool) -> bool:
    """Whether a column is a counter, or follows the order of rows that are sorted by label.

    Args:
        cells: The column.
        schema: The table's declarations.
        first: Whether it is the table's first column.
        runs: Whether the labels come in long runs. Then any ordered column of nearly distinct
            values, such as an entry time, gives them away.
    """
    top = plain(cells.head(_TOP))
    fewest = max(_FEWEST_IDS, (0.5 if runs else 0.9) * len(cells))
    if top.dtype.is_nested() or cells.count() < fewest:
        return False
    if top.drop_nulls().head(_FEWEST_IDS).n_unique() < _FEWEST_IDS / 2:
        return False
    numbers = _bare_numbers(top)
    if numbers is not None and not (first or _in_order(numbers, 0.8) or _drifts(numbers)):
        return False
    if (found := _measurements(cells, schema)) is None or is_id_like(found[0], cells, schema):
        return False
    column, values = found[0], found[1][~np.isnan(found[1])]
    if len(values) < fewest:
        return False
    ordered = runs and (_in_order(values, 0.9) or _drifts(values))
    if ordered and len(np.unique(values)) >= 0.8 * len(values):
        return True
    return column.kind == "numeric" and _is_counter(values, first)


def find_group(frame: pl.DataFrame, names: list[str], y: np.ndarray) -> tuple[str, int] | None:
    """The column of `names` that is likeliest to name persons, and its number of groups.

    Such a column has many small groups, with a nearly constant label in each.

    Args:
        frame: The labelled rows.
        names: The columns to try.
        y: Class positions, or floats for a numeric target.
    """
    if y.dtype.kind == "f":
        y = pl.Series(y).rank().to_numpy()
    found = [name for name in names if _count_groups(frame[name], y)]
    if not found:
        return None
    # Copies of a row share every value, but the folds keep them together anyway.
    others = [plain(frame[name]) for name in names if not plain(frame[name]).dtype.is_nested()]
    own = pl.DataFrame(others).hash_rows().is_first_distinct().to_numpy()
    counts = {name: _count_groups(frame[name].filter(own), y[own]) for name in found}
    best = max(found, key=lambda name: (counts[name], _names_persons(name)))
    return (best, counts[best]) if counts[best] else None


def _names_persons(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _PERSON.fullmatch(name))


def _measurements(cells: pl.Series, schema: Schema) -> tuple[Column, np.ndarray] | None:
    """The column and its values, if it holds numbers or dates."""
    try:
        column = Column.infer(cells, schema)
        return (column, column.read(cells)[0]) if column.kind in ("numeric", "date") else None
    except AskwiseError:  # the encoder reports it, with the cell's place
        return None


def _bare_numbers(cells: pl.Series) -> np.ndarray | None:
    """The known values, if a cast gives them all."""
    if cells.dtype != pl.String and not cells.dtype.is_numeric():
        return None
    numbers = cells.cast(pl.Float64, strict=False).drop_nulls()
    usable = len(numbers) >= 0.9 * cells.count() and numbers.is_finite().all()
    return numbers.to_numpy() if usable else None


def _in_order(values: np.ndarray, share: float) -> bool:
    steps = np.diff(values)
    return len(steps) > 0 and max((steps >= 0).mean(), (steps <= 0).mean()) >= share


def _drifts(values: np.ndarray) -> bool:
    """Whether the values are nearly in order by rank, as entry times from two desks are."""
    n, order = len(values), np.argsort(values)
    spearman = 1 - 6 * ((order - np.arange(n)) ** 2.0).sum() / max(n**3 - n, 1)
    return bool(n >= _FEWEST_IDS and abs(spearman) > 0.99)


def _is_counter(values: np.ndarray, first: bool) -> bool:
    whole = values[values % 1 == 0]
    count, distinct = len(whole), len(np.unique(whole))
    if distinct < _FEWEST_IDS or count < 0.9 * len(values):
        return False
    steps = np.diff(whole)
    # It may jump or start again where two files were joined, but not as often as an hour does.
    if max((steps == 1).mean(), (steps == -1).mean()) >= 0.9:
        return distinct > count / 2
    # Rows were dropped or reordered. Out of order and further right, it is likelier a rank.
    dense = distinct == count >= _FEWEST_SHUFFLED and np.ptp(whole) < 2 * count
    return bool(dense and (first or _in_order(whole, 1)))


def _count_groups(cells: pl.Series, y: np.ndarray) -> int:
    """How many small groups with a nearly constant label the column has, or 0 if it has few."""
    cells = plain(cells)
    if cells.dtype.is_nested() or cells.dtype in (pl.Boolean, pl.Null):
        return 0
    top = _bare_numbers(cells.head(10 * _TOP))
    if top is not None and ((top != np.floor(top)).any() or _plainly_mixed(cells, top, y)):
        return 0
    fewest = _FEWEST_PERSONS if _names_persons(cells.name) else _FEWEST_GROUPS
    if cells.n_unique() < fewest:
        return 0
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        cells = as_text(cells)
    group = cells.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    sizes = np.bincount(group)
    small = (sizes > 1) & (sizes <= len(y) / 10)
    small[0] = False
    rows = np.flatnonzero(small[group])
    if small.sum() < fewest or len(rows) < len(y) / 3:
        return 0
    # Compare the labels of pairs of rows: at random, of one group, and of neighbouring groups.
    shuffled = np.random.default_rng(0).permutation(rows)
    by_group = shuffled[np.argsort(group[shuffled], kind="stable")]
    same, differences = np.diff(group[by_group]) == 0, _differences(y[by_group])
    at_random, within = _unlikeness(y[rows]), differences[same].mean()
    if within >= 0.25 * at_random or (y.dtype.kind != "f" and at_random * same.sum() < 8):
        return 0
    if cells.dtype == pl.String and (found := _measurements(cells, Schema())):
        return _count_groups(pl.Series(cells.name, found[1], nan_to_null=True), y)
    # A strong measurement has like labels at neighbouring values too. So has an ID that was dealt
    # out by label, but its name or its blocks of rows show what it is.
    blocks = (np.diff(group[rows]) != 0).sum() < 1.2 * small.sum()
    smooth = differences[~same].mean() <= 0.7 * at_random
    ordered = cells.dtype != pl.String
    if ordered and smooth and not (blocks or _names_persons(cells.name)):
        return 0
    return int((sizes[1:] > 0).sum())


def _plainly_mixed(cells: pl.Series, top: np.ndarray, y: np.ndarray) -> bool:
    """A quick test on the top rows: many repeat a value, with labels as unlike as any."""
    rows = np.flatnonzero(cells.head(10 * _TOP).is_not_null().to_numpy())
    if len(rows) != len(top):
        return False
    order = np.argsort(top, kind="stable")
    within = _differences(y[rows[order]])[np.diff(top[order]) == 0]
    return len(within) > _TOP and within.mean() > 0.5 * _unlikeness(y)


def _unlikeness(y: np.ndarray) -> float:
    """The mean of `_differences` for labels in random order."""
    if y.dtype.kind == "f":
        return float(2 * y.var())
    shares = np.bincount(y) / len(y)
    return float(1 - shares @ shares)


def _differences(y: np.ndarray) -> np.ndarray:
    """How unlike each label is to the next."""
    return np.diff(y) ** 2 if y.dtype.kind == "f" else np.diff(y) != 0
