"""hmeq's applicants: their mean risk before a check is ordered, and the guide's plot."""

from pathlib import Path

import numpy as np

from askwise import GapClassifier, Policy
from askwise.report import plot_policy
from benchmarks import data
from benchmarks.common import print_table, save_figure

LOSSES = {1: 4000, 0: 1000}
PRICES = {  # invented
    "bureau = DEROG + DELINQ + NINQ + CLAGE + CLNO": 40,
    "income = DEBTINC": 25,
    "appraisal = VALUE + MORTDUE": 120,
}


def report(folder: Path) -> None:
    table = data.load(folder, "hmeq")
    train, test = data.split(table.y, 0, 0.25)
    model = GapClassifier().fit(table.frame[train], table.y[train])
    applicants = table.frame[test].with_columns(DEBTINC=None)
    risks = {"true rate": table.y[test], "`predict_proba`": model.predict_proba(applicants)[:, 1]}
    for name, priced in ("`DEBTINC` can be ordered", "DEBTINC"), ("any blank can be ordered", "*"):
        risks[name] = Policy(model, {priced: 1e6}, LOSSES).suggest(applicants)["probability_1"]
    print_table(list(risks), [[f"{np.asarray(own).mean():.1%}" for own in risks.values()]])
    evaluation = Policy(model, PRICES, LOSSES).evaluate(table.frame[test], table.y[test])
    save_figure(plot_policy(evaluation).figure, "policy")
