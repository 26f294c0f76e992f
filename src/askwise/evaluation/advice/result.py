"""What `advise` returns. Intervals are 90%, and a figure that cannot be told is None."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from askwise.metrics import Interval

Verdict = Literal["go on", "stop", "too early to tell", "buy nothing"]
Keep = Literal["keep", "drop", "unclear"]


@dataclass(frozen=True)
class NextRound:
    records: int
    cost: float
    gain: Interval | None  # in the metric; positive is better. A rough range, not a 90% one
    needed: float | None  # the gain at which the round pays for itself


@dataclass(frozen=True)
class RoundQuality:
    """The model as it stood after a round, judged on today's rows. Round 0 is buying nothing."""

    round: int
    completed: int  # records completed by purchases so far
    spent: float
    quality: Interval


@dataclass(frozen=True)
class ColumnWorth:
    name: str  # a column, or a bundle of columns with one price
    columns: list[str]
    price: float  # per record that lacks it
    worth: Interval  # its part of what completing a record gains, in the metric
    verdict: Keep


@dataclass(frozen=True)
class Advice:
    """How good a campaign's model is, and whether to pay for another round."""

    metric: str  # a key of `askwise.metrics.METRICS`
    verdict: Verdict
    reason: str  # a plain sentence or two
    next_round: NextRound | None = None  # None if nothing is left to buy
    quality: Interval | None = None
    judged_on: Literal["complete records", "records with gaps"] = "records with gaps"
    gained: Interval | None = None  # by the purchases so far
    rounds: list[RoundQuality] = field(default_factory=list)
    columns: list[ColumnWorth] = field(default_factory=list)  # the best value first
    notes: list[str] = field(default_factory=list)  # how the figures were got, and their limits

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
