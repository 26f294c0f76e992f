"""What a back-test found. It holds no record's values."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from askwise.metrics import Interval


@dataclass(frozen=True)
class Curve:
    """One strategy's replays. Intervals are 90%, over the repeats."""

    strategy: str
    quality: list[Interval]  # on held-out rows, at each of the back-test's shares
    records: list[float]  # the mean number of records completed by then
    saving: Interval | None  # random picks need this many times the money; None if unknown
    retention: list[float | None]  # in each third of completion; None if no round ends in it


@dataclass(frozen=True)
class Backtest:
    """Strategies replayed on the rows whose values are known."""

    metric: str  # a key of `askwise.metrics.METRICS`
    summary: str  # the finding in plain words, or why there is none
    known_rows: int  # the rows in which every column to be bought is known
    table_rows: int
    replayed_rows: int = 0  # the size of each replay's table
    repeats: int = 0
    reweighted: bool = False  # the known rows are unlike the rest, and were weighted to match
    shares: list[float] = field(default_factory=list)  # of the price of buying everything, from 0
    curves: list[Curve] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def declined(self) -> bool:
        """Whether the known rows could not give a fair figure. `summary` then says why."""
        return not self.curves

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"declined": self.declined}

    @classmethod
    def from_dict(cls, kept: dict[str, Any]) -> Self:
        plain = {key: value for key, value in kept.items() if key not in ("declined", "curves")}
        return cls(**plain, curves=[_curve(curve) for curve in kept["curves"]])


def _curve(kept: dict[str, Any]) -> Curve:
    quality = [Interval(**point) for point in kept["quality"]]
    saving = kept["saving"] and Interval(**kept["saving"])
    return Curve(kept["strategy"], quality, kept["records"], saving, kept["retention"])
