"""From replays to curves, savings and a plain summary."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple

import numpy as np

from askwise.evaluation.backtesting.replay import Replay, Rules
from askwise.evaluation.backtesting.result import Backtest, Curve
from askwise.evaluation.backtesting.staging import Pool
from askwise.metrics import Interval, mean_interval, saving

YARDSTICK = "random"
_YARDSTICK_SHARE = 0.4
_DRAWS = 400


def compare(
    replays: Mapping[str, Sequence[Replay]], rules: Rules, pool: Pool, replayed_rows: int
) -> Backtest:
    shares = np.array(rules.shares)
    shares = shares[: max(int((shares <= _YARDSTICK_SHARE).sum()), 1)]
    losses = {
        name: -rules.metric.gain(0, np.array([run.quality for run in runs]))
        for name, runs in replays.items()
    }
    yardstick = losses[YARDSTICK][:, len(shares)]
    # If random picks gain nothing, any strategy "matches" them at once, and a saving means nothing.
    gains = mean_interval(losses[YARDSTICK][:, 0] - yardstick).low > 0
    savings = {
        name: _saving(shares, losses[name][:, 1 : len(shares) + 1], yardstick)
        for name in replays
        if gains and len(shares) > 1 and name != YARDSTICK
    }
    most = rules.metric.ceiling(pool.evidence.y[pool.known.rows], pool.known.weight)
    curves = [_curve(name, runs, savings.get(name), most) for name, runs in replays.items()]
    return Backtest(
        metric=rules.metric.name,
        summary=_summary(curves[-1], gains, savings, rules, len(shares)),
        known_rows=pool.size,
        table_rows=len(pool.evidence.y),
        replayed_rows=replayed_rows,
        repeats=len(yardstick),
        reweighted=pool.known.unlike,
        shares=[0.0, *map(float, rules.shares)],
        curves=curves,
        notes=_notes(pool, rules, replayed_rows, len(yardstick)),
    )


def _curve(name: str, runs: Sequence[Replay], saved: Interval | None, most: float) -> Curve:
    means = (mean_interval(point) for point in np.transpose([run.quality for run in runs]))
    quality = [Interval(*np.clip(astuple(mean), 0, most).tolist()) for mean in means]
    records = np.mean([run.records for run in runs], axis=0).tolist()
    kept = [mean_interval(third).value for third in np.transpose([run.retention for run in runs])]
    return Curve(name, quality, records, saved, [None if np.isnan(k) else k for k in kept])


def _saving(shares: np.ndarray, losses: np.ndarray, yardstick: np.ndarray) -> Interval:
    """That of the mean curves, with an interval from reweighting the repeats."""
    weights = np.random.default_rng(0).dirichlet(np.ones(len(losses)), _DRAWS)
    draws = [saving(shares, weight @ losses, weight @ yardstick) for weight in weights]
    return Interval.around(saving(shares, losses.mean(axis=0), yardstick.mean()), np.array(draws))


def _summary(
    random: Curve, gains: bool, savings: Mapping[str, Interval], rules: Rules, at: int
) -> str:
    metric, share = rules.metric, rules.shares[at - 1]
    before, after = (metric.format(random.quality[point].value) for point in (0, at))
    opening = (
        f"Spending {share:.0%} of the full price on random picks takes the {metric.label} from "
        f"{before} to {after}."
    )
    if not gains:
        return f"{opening} That is no clear gain, so no saving is given."
    if not savings:
        return opening
    name, best = max(savings.items(), key=lambda item: item[1].value)
    if best.value == 1:
        return f"{opening} No strategy gets there for less."
    return (
        f"{opening} Picking by {name} gets there with {share / best.value:.0%}, a saving of "
        f"{best.value:.1f} times ({best.low:.1f} to {best.high:.1f})."
    )


def _notes(pool: Pool, rules: Rules, replayed_rows: int, repeats: int) -> list[str]:
    gaps = "gaps copied from real rows" if pool.gap_rate is None else "the chosen cells hidden"
    notes = [
        f"Each of {repeats} replays used {replayed_rows:,} of the {pool.size:,} "
        f"complete rows, with {gaps}, and was tested on others. Everyone asked answered. The "
        "intervals are 90%, over the replays."
    ]
    if pool.known.unlike:
        notes.append(
            f"The complete rows are unlike the rest. {pool.class_difference()}They were weighted "
            "to match the table's classes and its other columns."
        )
    if 2 * replayed_rows < len(pool.evidence.y):
        notes.append(
            f"The real table has {len(pool.evidence.y):,} rows, so the same share of it buys more "
            "records, and likely a better model."
        )
    if rules.estimator is None and rules.effort < 1:
        notes.append(f"The models were fitted at effort {rules.effort:g}, to save time.")
    return notes
