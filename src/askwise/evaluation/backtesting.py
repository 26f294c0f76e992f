"""Back-tests: strategies replayed on a table's complete rows, to see what they would save."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl
from joblib import Parallel, delayed

from askwise.campaign import Campaign
from askwise.campaign.settings import checked_seed
from askwise.errors import AskwiseError
from askwise.evaluation.replay import Hide, Pool, Protocol, Replay, replay
from askwise.evaluation.validation import metric_for
from askwise.metrics import Interval, mean_interval, saving
from askwise.progress import track
from askwise.strategies import Strategy, resolve_strategy
from askwise.text import as_html

SHARES = (0.05, 0.1, 0.2, 0.4, 1.0)
BASELINE = "random"
_BASELINE_SHARE = 0.4  # a saving is against random picks at this share of the full price
_DRAWS = 400
_KEY = "backtest"


@dataclass(frozen=True)
class Curve:
    """One strategy's replays. Lists have an entry for each of the back-test's shares.

    Attributes:
        strategy: Its name.
        quality: The mean figure on the test rows, with a 90% interval over the repeats.
        records: The mean number of records completed.
        saving: Random picks need this many times the money. None if that cannot be told.
        retention: In each third of completion. None if no round ends in it.
        scores: Each repeat's figures, shape (n_repeats, n_shares).
        lead: How much better it is than random picks on the same splits.
    """

    strategy: str
    quality: list[Interval]
    records: list[float]
    saving: Interval | None
    retention: list[float | None]
    scores: list[list[float]] = field(default_factory=list)
    lead: list[Interval] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Backtest:
    """What a back-test found. It holds no record's values.

    Attributes:
        metric: The metric's name.
        summary: The finding in plain words, or why there is none.
        known_rows: The rows in which every column to be bought is known.
        table_rows: All labelled rows.
        replayed_rows: The size of each replay's table.
        repeats: How many splits were replayed.
        reweighted: Whether the known rows are unlike the rest, and were weighted to match.
        shares: Of the price of buying everything, from 0.
        curves: One for each strategy, random picks last.
        notes: How the figures were got.
    """

    metric: str
    summary: str
    known_rows: int
    table_rows: int
    replayed_rows: int = 0
    repeats: int = 0
    reweighted: bool = False
    shares: list[float] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def declined(self) -> bool:
        """Whether the known rows could not give a fair figure. `summary` then says why."""
        return not self.curves

    def to_frame(self) -> pl.DataFrame:
        """A row for each strategy, repeat and share: its figure, and that less random picks'."""
        rows = [
            (curve.strategy, repeat, share, score, score - self.curves[-1].scores[repeat][at])
            for curve in self.curves
            for repeat, scores in enumerate(curve.scores)
            for at, (share, score) in enumerate(zip(self.shares, scores, strict=True))
        ]
        figures = dict.fromkeys(["share", self.metric, "difference"], float)
        return pl.DataFrame(rows, {"strategy": str, "repeat": int, **figures}, orient="row")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"declined": self.declined}

    @classmethod
    def from_dict(cls, kept: dict[str, Any]) -> Self:
        plain = {key: value for key, value in kept.items() if key not in ("declined", "curves")}
        return cls(**plain, curves=[_curve_from(curve) for curve in kept["curves"]])

    def __repr__(self) -> str:
        return f"Backtest: {self.summary}"

    def _repr_html_(self) -> str:
        means = {curve.strategy: [one.value for one in curve.quality] for curve in self.curves}
        frame = pl.DataFrame({"share spent": self.shares, **means})
        return as_html(self.summary, None if self.declined else frame)


def backtest(
    campaign: Any,
    strategies: str | Strategy | Sequence[str | Strategy] = (),
    *,
    target: str | None = None,
    hide: Hide = None,
    shares: Sequence[float] = SHARES,
    repeats: int = 5,
    metric: Any = None,
    positive: Any = None,
    estimator: Any = None,
    effort: float = 0.1,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Backtest:
    """Hide known values, let each strategy buy them back, and test the model after every round.

    If the known rows cannot stand for the table, the result is `declined` and says why. It is
    kept in `campaign.attachments` for the report; the campaign is otherwise unchanged.

    Args:
        campaign: A `Campaign`, or a table together with `target`.
        strategies: Names or objects; by default "surprise", "balanced" and, for classes, "mdis".
            Random picks are always added, as the baseline.
        target: The column to be predicted, if a table is given.
        hide: Columns to hide, or a share of the cells, in place of gaps like the table's own.
        shares: Where the rounds end, as rising shares of the price of buying everything.
        repeats: How many times to split the rows and draw the gaps.
        metric: As for `advise`.
        positive: The class of interest; by default the rarest.
        estimator: What `Campaign.fit` is given.
        effort: That of the default model. It is low, since there are many fits.
        seed: The same seed gives the same result.
        n_jobs: Processes for the replays. Results do not depend on it.

    Example:
        >>> age, lab = np.random.default_rng(0).normal(size=(2, 200))
        >>> table = {"age": age, "lab": lab, "ill": age + lab > 0}
        >>> result = backtest(table, "random", target="ill", hide="lab", shares=[0.5], repeats=2)
        >>> result.to_frame().columns
        ['strategy', 'repeat', 'share', 'log_loss', 'difference']
    """
    _check(shares, repeats)
    campaign, seed = _campaign(campaign, target, hide), checked_seed(seed)
    pool = Pool.of(campaign, hide)
    chosen = _strategies(strategies, pool.state.target.numeric)
    protocol = Protocol(tuple(shares), metric_for(pool.state, metric, positive), estimator, effort)
    if objection := pool.objection(protocol.metric.positive):
        result = Backtest(protocol.metric.name, objection, pool.size, len(pool.state.y))
    else:
        splits = [pool.split(seed, repeat) for repeat in range(repeats)]
        tasks = [
            delayed(replay)(split, one, protocol) for split in splits for one in chosen.values()
        ]
        done = list(track(Parallel(n_jobs, return_as="generator")(tasks), "Replaying", len(tasks)))
        replays = {name: done[at :: len(chosen)] for at, name in enumerate(chosen)}
        result = compare(replays, protocol, pool, len(splits[0].truth))
    campaign.attachments[_KEY] = result.to_dict() | {"of": campaign.fingerprint}
    return result


def last_backtest(campaign: Campaign) -> Backtest | None:
    """The result that `backtest` left with the campaign, unless the campaign has changed since."""
    kept = dict(campaign.attachments.get(_KEY, {}))
    return Backtest.from_dict(kept) if kept.pop("of", None) == campaign.fingerprint else None


def compare(
    replays: Mapping[str, Sequence[Replay]], protocol: Protocol, pool: Pool, replayed_rows: int
) -> Backtest:
    """From each strategy's replays to curves, savings and a summary."""
    metric, shares = protocol.metric, np.array(protocol.shares)
    shares = shares[: max(int((shares <= _BASELINE_SHARE).sum()), 1)]
    losses = {
        name: -metric.gain(0, np.array([run.quality for run in runs]))
        for name, runs in replays.items()
    }
    baseline = losses[BASELINE][:, len(shares)]
    # If random picks gain nothing, any strategy "matches" them at once, and a saving means nothing.
    gains = mean_interval(losses[BASELINE][:, 0] - baseline).low > 0
    ceiling = metric.ceiling(pool.state.y[pool.known.rows], pool.known.weight)
    curves = []
    for name, runs in replays.items():
        curve = _curve(name, runs, losses[BASELINE] - losses[name], ceiling)
        if gains and len(shares) > 1 and name != BASELINE:
            own = losses[name][:, 1 : len(shares) + 1]
            curve = replace(curve, saving=_saving(shares, own, baseline))
        curves.append(curve)
    return Backtest(
        metric=metric.name,
        summary=_summary(curves, gains, protocol, len(shares)),
        known_rows=pool.size,
        table_rows=len(pool.state.y),
        replayed_rows=replayed_rows,
        repeats=len(baseline),
        reweighted=pool.known.unlike,
        shares=[0.0, *map(float, protocol.shares)],
        curves=curves,
        notes=_notes(pool, protocol, replayed_rows, len(baseline)),
    )


def _campaign(given: Any, target: str | None, hide: Hide) -> Campaign:
    if isinstance(given, Campaign) == (target is not None):
        raise AskwiseError("Give either a Campaign, or a table and its target.")
    columns = hide if isinstance(hide, str | Sequence) else None
    return given if target is None else Campaign(given, target, ask=columns or None)


def _strategies(given: Any, numeric: bool) -> dict[str, Strategy]:
    """By name, the baseline last. Two settings of one strategy are numbered."""
    defaults = ["surprise", "balanced"] if numeric else ["surprise", "balanced", "mdis"]
    wanted = (given or defaults) if isinstance(given, list | tuple) else [given]
    named: dict[str, Strategy] = {}
    for strategy in map(resolve_strategy, wanted):
        twins = sum(other.name == strategy.name for other in named.values())
        named[f"{strategy.name} {twins + 1}" if twins else strategy.name] = strategy
    named[BASELINE] = named.pop(BASELINE, resolve_strategy(BASELINE))
    return named


def _check(shares: Sequence[float], repeats: int) -> None:
    if not len(shares) or not all(0 <= a < b <= 1 for a, b in pairwise([0, *shares])):
        raise AskwiseError(f"The shares must rise from above 0 to at most 1, such as {SHARES}.")
    if not isinstance(repeats, int | np.integer) or repeats < 2:
        raise AskwiseError(f"An interval takes 2 repeats or more, not {repeats!r}.")


def _curve(name: str, runs: Sequence[Replay], leads: np.ndarray, ceiling: float) -> Curve:
    scores = np.array([run.quality for run in runs])
    floor = 0 if scores.min() >= 0 else -np.inf
    means = (np.clip(astuple(mean_interval(point)), floor, ceiling) for point in scores.T)
    kept = [mean_interval(third).value for third in np.transpose([run.retention for run in runs])]
    return Curve(
        strategy=name,
        quality=[Interval(*mean.tolist()) for mean in means],
        records=np.mean([run.records for run in runs], axis=0).tolist(),
        saving=None,
        retention=[None if np.isnan(share) else share for share in kept],
        scores=scores.tolist(),
        lead=[mean_interval(point) for point in leads.T],
    )


def _curve_from(kept: dict[str, Any]) -> Curve:
    intervals: Any = {key: [Interval(**one) for one in kept[key]] for key in ("quality", "lead")}
    return Curve(**kept | intervals | {"saving": kept["saving"] and Interval(**kept["saving"])})


def _saving(shares: np.ndarray, losses: np.ndarray, baseline: np.ndarray) -> Interval:
    """That of the mean curves, with an interval from reweighting the repeats."""
    weights = np.random.default_rng(0).dirichlet(np.ones(len(losses)), _DRAWS)
    draws = [saving(shares, weight @ losses, weight @ baseline) for weight in weights]
    return Interval.around(saving(shares, losses.mean(axis=0), baseline.mean()), np.array(draws))


def _summary(curves: Sequence[Curve], gains: bool, protocol: Protocol, at: int) -> str:
    metric, share = protocol.metric, protocol.shares[at - 1]
    before, after = (metric.format(curves[-1].quality[point].value) for point in (0, at))
    opening = (
        f"Spending {share:.0%} of the full price on random picks takes the {metric.label} from "
        f"{before} to {after}."
    )
    if not gains:
        return f"{opening} That is no clear gain, so no saving is given."
    savings = {curve.strategy: curve.saving for curve in curves if curve.saving}
    if not savings:
        return opening
    name, best = max(savings.items(), key=lambda item: item[1].value)
    if best.value == 1:
        return f"{opening} No strategy gets there for less."
    return (
        f"{opening} Picking by {name} gets there with {share / best.value:.0%}, a saving of "
        f"{best.value:.1f} times ({best.low:.1f} to {best.high:.1f})."
    )


def _notes(pool: Pool, protocol: Protocol, replayed_rows: int, repeats: int) -> list[str]:
    gaps = "gaps copied from real rows" if pool.gap_rate is None else "the chosen cells hidden"
    notes = [
        f"Each of {repeats} replays used {replayed_rows:,} of the {pool.size:,} "
        f"complete rows, with {gaps}, and was tested on others. Everyone asked answered. The "
        "intervals are 90%, over the replays."
    ]
    if pool.known.unlike:
        notes.append(
            f"The complete rows are unlike the rest. {pool.scarce_stratum()}They were weighted "
            "to match the table's target and its other columns."
        )
    if 2 * replayed_rows < len(pool.state.y):
        notes.append(
            f"The real table has {len(pool.state.y):,} rows, so the same share of it buys more "
            "records, and likely a better model."
        )
    if protocol.estimator is None and protocol.effort < 1:
        notes.append(f"The models were fitted at effort {protocol.effort:g}, to save time.")
    return notes
