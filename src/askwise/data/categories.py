"""The categories of a text column, and which spellings count as one."""

import re

import polars as pl

from askwise.data.parsing import GAP_WORDS, as_text, fold, plain, without

_PAIRS = re.compile(r"(([^\W\d])/?\2 ?)+", re.IGNORECASE)


def spellings(
    series: pl.Series, missing: tuple[str, ...] = (), cased: bool = False
) -> tuple[str, ...]:
    """Each distinct value in its commonest spelling, commonest value first."""
    ranked = _counted(series, missing, cased)
    merged = ranked.group_by("key").agg(pl.col("cell").first(), pl.col("n").sum())
    return tuple(merged.sort("n", "key", descending=[True, False])["cell"])


def are_genotypes(series: pl.Series, missing: tuple[str, ...] = ()) -> bool:
    """Whether the cells are pairs of letters in which case tells alleles apart: AA, Aa, aaBb."""
    cells = plain(series).unique().cast(pl.String).str.strip_chars().drop_nulls()
    if not any(_PAIRS.fullmatch(cell) for cell in cells.head(1000)):
        return False
    cells = cells.filter(without(fold(cells), missing + GAP_WORDS).is_not_null())
    paired = all(_PAIRS.fullmatch(cell) for cell in cells)
    return paired and any(not (cell.isupper() or cell.islower()) for cell in cells)


def merged_spellings(series: pl.Series, missing: tuple[str, ...]) -> list[str]:
    """Common spellings that differ only in case, and so may be different things: mW and MW."""
    counts = _counted(series, missing, cased=True)
    counts = counts.group_by("key").agg(pl.col("n").sum()).sort("key")
    n, same = pl.col("n"), pl.col("key").str.to_lowercase()
    common = counts.filter(n >= 10, n >= n.sum().over(same) / 10).filter(same.is_duplicated())
    return common.filter(same == same.first())["key"].to_list()


def _counted(series: pl.Series, missing: tuple[str, ...], cased: bool) -> pl.DataFrame:
    """Each spelling as `cell`, with its `key` and its count `n`, commonest first."""
    counts = plain(series).cast(pl.String).alias("cell").value_counts(name="n")
    counts = counts.with_columns(
        cell=as_text(counts["cell"]), key=without(fold(counts["cell"], cased), missing)
    )
    return counts.drop_nulls().sort("n", "cell", descending=[True, False])
