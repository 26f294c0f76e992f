import numpy as np
import pytest
from scipy.special import expit

from askwise import Costs
from askwise.data import Target
from askwise.evaluation.column_value import PricedBundle, column_worths, priced_bundles
from askwise.evaluation.validation import ValidationSet
from askwise.metrics import METRICS, log_loss
from tests.tables import patients, started


class EitherTwin:
    """Knows the truth: columns 0 and 1 are copies of the log-odds, and column 2 is noise."""

    def held_out_scores(self, X, rows):
        return np.c_[np.zeros(len(X)), np.nan_to_num(np.fmax(X[:, 0], X[:, 1]))]


def test_twins_share_the_credit_and_only_the_dearer_may_go():
    rng = np.random.default_rng(0)
    odds, noise = 3 * rng.normal(size=(2, 1000))
    y = (rng.random(1000) < expit(odds)).astype(int)
    rows = ValidationSet(
        np.arange(1000),
        np.c_[odds, odds, noise],
        y,
        np.ones(1000),
        np.arange(1000),
        Target.of_classes(2),
    )
    items = [
        PricedBundle(name, mask, p, p / 12)
        for name, mask, p in zip(
            ["cheap", "dear", "noise"], np.eye(3, dtype=bool), [1, 10, 1], strict=True
        )
    ]
    names = ["cheap", "dear", "noise"]
    cheap, dear, useless = column_worths(items, names, EitherTwin(), rows, METRICS["log_loss"], rng)
    total = np.log(2) - log_loss(y, rows.predict(EitherTwin()))
    assert [c.worth.value for c in (cheap, dear, useless)] == pytest.approx(
        [total / 2, total / 2, 0], abs=0.02
    )
    assert [(c.name, c.verdict) for c in (cheap, dear, useless)] == list(
        zip(names, ["keep", "drop", "drop"], strict=True)
    )


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        (None, [(1, 0, 0.5), (1, 0, 0.5)]),
        (Costs(record=2, columns={"lab": 8}), [(1, 8, 0.8), (1, 0, 0)]),
        (Costs(record=10, bundles={("lab", "noise"): 30}), [(2, 30, 0.75)]),
        (Costs(columns={"*": 1}, cells={(3, "lab"): 21}), [(1, 3, 0.75), (1, 1, 0.25)]),
    ],
)
def test_prices_are_per_column_or_bundle_without_the_contact(costs, expected):
    campaign = started(patients(10), costs=costs)
    items = priced_bundles(campaign.evidence())
    assert [(item.columns.sum(), item.price, item.share) for item in items] == expected
