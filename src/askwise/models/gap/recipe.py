"""Which members a table gets, and how large they are at a given effort.

The figures beside the constants, here and in the members, are changes in test loss from
`python -m benchmarks.prediction.ablation`, on the kind of table where they are largest.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from askwise.data import Layout
from askwise.models.augmentation import Sample
from askwise.models.gap.kernel import Kernel
from askwise.models.gap.mixture import MixtureDiscriminant, MixtureRegression
from askwise.models.gap.network import BATCH_ROWS, Network
from askwise.models.gap.parts import EarlyStopped, Part, Smooth, Trees

MAX_CELLS, MAX_TREE_ROWS = 10_000_000, 100_000  # in one member's sample, to bound time and memory
# Beyond this many cells a tree, there are fewer and larger steps: a third less time, at no loss.
BOOSTING_CELLS = 800_000
# The bins over a tree's continuous columns. On a wide table the limit saves a third of the time.
SCANNED_BINS = 5200
# Rows times effort, from which the network joins and the masked trees stop early. On short tables
# that takes five times as long, for 1% more loss.
LONG = 2500
PLAIN = 400  # the same for the trees on unmasked rows; below it they add 1% to the loss
# The shares of a wide table's columns that a tree sees. With a tenth, the plain trees lose 25%.
# With all, the masked ones gain up to 7% and the fit takes half as long again.
MASKED_COLUMNS, PLAIN_COLUMNS = 0.1, 0.5
_FEW_BINS = 63
LEAST_ROUNDS = 6  # with many classes, trees are left out where there is time for fewer


@dataclass(frozen=True)
class Recipe:
    """The members for a table of this shape.

    Attributes:
        layout: The table's columns.
        n_outputs: The number of classes, or 1 for a number.
        n_rows: The rows that a fit without one fold may use.
        n_inputs: The number of columns once categories are indicators.
        effort: From 0.1 to 10.
        monotonic: -1, 0 or 1 for each column.
    """

    layout: Layout
    n_outputs: int
    n_rows: int
    n_inputs: int
    effort: float
    monotonic: tuple[int, ...] = ()

    def parts(self) -> list[Part]:
        trees = [self._masked_trees()]
        if self.n_rows * self.effort >= PLAIN:
            trees.append(self._plain_trees())
        if any(self.monotonic):  # only trees can keep such constraints exactly
            return trees
        parts = [self._kernel(), self._mixture()]
        if self._rounds(60) > LEAST_ROUNDS:
            parts += trees
        if self._long:
            parts.append(self._network())
        return parts

    @property
    def n_blend_rows(self) -> int:
        """How many masked held-out rows the blend is fitted on, and at most as many unmasked."""
        return self._sample_size(most=15_000)

    def _kernel(self) -> Part:
        fit = partial(
            Kernel.fit,
            n_values=self.n_inputs,
            max_centres=int(200 * self.effort**0.3),  # half as many cost 0.3%
            # Ten times either penalty costs 1%.
            penalty=0.005 if self.n_outputs == 1 else 0.05,
        )
        return Smooth(fit=fit, view="imputed", n_rows=self._sample_size(most=30_000))

    def _mixture(self) -> Part:
        """Half the clusters cost 4%, and half the factors 7%. Both slow down prediction."""
        clusters = int(min(10 * self._growth**0.25 * self.effort**0.2, 150 / self.n_outputs))
        rank = min(8 if self.n_outputs > 2 else 5, self.n_inputs)
        kind = MixtureRegression if self.n_outputs == 1 else MixtureDiscriminant
        fit = partial(kind.fit, max_clusters=clusters, rank=rank)
        return Smooth(fit=fit, view="standard", n_rows=self._sample_size(most=20_000), hide=False)

    def _network(self) -> Part:
        """With smooth interactions, half the steps cost 7% and half the width 5%."""
        steps = int(600 * self._growth**0.5 * self.effort**0.7)
        fit = partial(Network.fit, width=96, n_steps=steps)
        n_rows = self._affordable(steps * BATCH_ROWS / 2)
        return Smooth(fit=fit, view="imputed", n_rows=n_rows)

    def _masked_trees(self) -> Part:
        """Half the rounds cost 0.6%, and all columns at each split 0.8%."""
        n_rows = self._sample_size(most=MAX_TREE_ROWS / self._trees_a_round**0.5)
        if not self._long:
            return self._short_trees(n_rows)
        rounds = self._rounds(200, n_rows * self._tree_columns(MASKED_COLUMNS))
        return EarlyStopped(
            view="values",
            n_rows=n_rows,
            n_rounds=rounds,
            learning_rate=min(20 / rounds, 0.2),
            settings=partial(
                self._tree_settings, num_leaves=24, max_bin=_FEW_BINS, split_share=0.25
            ),
        )

    def _short_trees(self, n_rows: int) -> Part:
        """Three short runs. The limits on depth and gain save a quarter of the time."""
        rounds = self._rounds(60)
        settings = partial(
            self._tree_settings,
            num_leaves=20,
            max_depth=6,
            max_bin=_FEW_BINS,
            split_share=0.2,
            # In units of log loss. A number's noise is unknown, and may be far below its spread.
            min_gain_to_split=0.2 if self.n_outputs > 1 else 0,
        )
        return Trees(
            view="values",
            n_rows=n_rows,
            n_rounds=rounds,
            learning_rate=min(9 / rounds, 0.4),
            settings=settings,
        )

    def _plain_trees(self) -> Part:
        """Half the rounds cost 2.5%, 63 bins 2%, 31 leaves 1% and all columns at a split 0.7%."""
        most = MAX_TREE_ROWS * (self.effort / self._trees_a_round) ** 0.5
        rounds = self._rounds(400, min(self.n_rows, most) * self._tree_columns(PLAIN_COLUMNS))
        settings = partial(
            self._tree_settings,
            num_leaves=int(min(self.n_rows**0.5 / 2, 31)),
            max_bin=255,
            split_share=0.8,
            columns=PLAIN_COLUMNS,
        )
        return EarlyStopped(
            view="plain",
            n_rows=self._affordable(most),
            hide=False,
            n_rounds=rounds,
            learning_rate=min(40 / rounds, 0.2),
            settings=settings,
        )

    def _tree_settings(
        self, sample: Sample, split_share: float, columns: float = MASKED_COLUMNS, **given: Any
    ) -> dict[str, Any]:
        """LightGBM's parameters. `split_share` of the columns compete for each split."""
        n_columns = sample.X.shape[1]
        tree_share = self._tree_columns(columns) / len(self.layout.levels)
        if given["max_bin"] > _FEW_BINS:
            steps = np.diff(np.sort(sample.X[:2000], axis=0), axis=0) > 0
            n_continuous = max(tree_share * np.sum(steps.sum(axis=0) > _FEW_BINS), 1)
            given["max_bin"] = int(
                np.clip(SCANNED_BINS / n_continuous, _FEW_BINS, given["max_bin"])
            )
        repeats = len(sample.y) // len(np.unique(sample.records))
        if any(self.monotonic):
            free = [0] * (n_columns - len(self.monotonic))
            given["monotone_constraints"] = [*self.monotonic, *free]
        return given | {
            "min_data_in_leaf": 3 * repeats,  # 1% better than LightGBM's 20
            "lambda_l2": 1,  # 1% better than none
            "feature_fraction": tree_share,
            "feature_fraction_bynode": min(split_share / tree_share, 1),
            "max_cat_to_onehot": 16,  # 4% better than LightGBM's 4
        }

    def _rounds(self, usual: int, cells: float = 0) -> int:
        cost = self._trees_a_round * max(cells / BOOSTING_CELLS, 1)
        return max(int(usual * (self.effort / cost) ** 0.5), LEAST_ROUNDS)

    def _tree_columns(self, share: float) -> float:
        """How many columns one tree may use: all of a few, or this share of very many."""
        width = len(self.layout.levels)
        return float(min(max(max(64, share * width) / self._trees_a_round**0.5, 12), width))

    @property
    def _long(self) -> bool:
        return self.n_rows * self.effort >= LONG

    @property
    def _growth(self) -> float:
        """Members of a fixed size lose 20% on 100,000 rows."""
        return min(max(self.n_rows / LONG, 1), 64)

    @property
    def _trees_a_round(self) -> int:
        return 1 if self.n_outputs == 2 else self.n_outputs

    def _sample_size(self, most: float) -> int:
        """Many copies of each of a few rows, two of each of many, or a subsample of very many.

        Half as many cost 2%.
        """
        wanted = min(12 * self.n_rows, max(5000, 2 * self.n_rows + 2), most)
        return self._affordable(wanted * self.effort**0.5)

    def _affordable(self, n_rows: float) -> int:
        return int(min(n_rows, max(min(self.effort, 1) * MAX_CELLS / self.n_inputs, 800)))
