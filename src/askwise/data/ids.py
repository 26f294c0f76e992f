"""Finding records by their IDs, and the check keys that tie a sheet's row to its record."""

import numpy as np
import polars as pl

from askwise.data.parsing import as_text

GENERATED_ID = "askwise_id"

# Check keys are part of the file format, since sheets stay out for months. They hold no vowels,
# so that a spreadsheet sees no month in one and a reader no word.
_LETTERS = np.frombuffer(b"bcdfghjkmnpqrstvwxz", dtype=np.uint8)
_PLACES = len(_LETTERS) ** np.arange(6)
_KEYS = len(_LETTERS) ** 6  # more than a table has rows
_ROW_STEP, _ROUND_STEP = 29_075_953, 17_969_929
_KEY = r"^r(\d{1,6})-([a-z]{6})$"


def id_text(ids: pl.Series) -> pl.Series:
    """IDs as trimmed text. pandas turns whole numbers into floats at the first gap."""
    text = as_text(ids)
    return text.str.strip_suffix(".0") if ids.dtype.is_float() else text


def find(known: pl.Series, wanted: pl.Series) -> np.ndarray:
    """The first position in `known` of each text in `wanted`, or -1."""
    rows = pl.LazyFrame({"id": known}).with_row_index("row")
    rows = rows.filter(pl.col("id").is_in(wanted.implode())).unique("id", keep="first")
    found = pl.LazyFrame({"id": wanted}).join(rows, "id", "left", maintain_order="left")
    positions = found.select(pl.col("row").cast(pl.Int64).fill_null(-1)).collect()
    return positions.to_series().to_numpy(writable=True)


def find_records(known: pl.Series, wanted: pl.Series, numbers: bool) -> np.ndarray:
    """As `find`, ignoring case where that leaves no doubt, and the leading zeros of `numbers`."""
    rows = find(known, wanted)
    if (lost := rows < 0).any():
        loose = _loose(known, numbers)
        rows[lost] = find(loose.set(loose.is_duplicated(), None), _loose(wanted, numbers))[lost]
    return rows


def find_lookalikes(known: pl.Series, wanted: pl.Series, among: np.ndarray) -> np.ndarray:
    """For each wanted ID, a row of the mask `among` that differs only in leading zeros, or -1."""
    if not among.any():
        return np.full(len(wanted), -1)
    rows = find(_loose(known.filter(among), True), _loose(wanted, True))
    return np.where(rows < 0, -1, np.flatnonzero(among)[rows])


def check_keys(fingerprint: int, rounds: np.ndarray | int, rows: np.ndarray) -> pl.Series:
    """A key such as "r2-kqztbm" for each row, which no other campaign, round or row is given."""
    rounds = np.broadcast_to(rounds, rows.shape).astype(np.int64)
    codes = (fingerprint + rounds * _ROUND_STEP + rows.astype(np.int64) * _ROW_STEP) % _KEYS
    letters = _LETTERS[codes[:, None] // _PLACES % len(_LETTERS)].view("S6").ravel()
    return "r" + pl.Series(rounds).cast(pl.String) + "-" + pl.Series(letters.astype(str))


def round_of(keys: pl.Series) -> np.ndarray:
    """The round that each check key names, or 0 where the text is no key."""
    return keys.str.extract(_KEY).cast(pl.Int64).fill_null(0).to_numpy()


def _loose(ids: pl.Series, numbers: bool) -> pl.Series:
    lower = ids.str.to_lowercase()
    return lower.str.replace(r"^\+?0*(\d+)(\.0+)?$", "${1}") if numbers else lower
