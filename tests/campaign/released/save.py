"""How the campaigns in this folder were saved, by commit 895e7c4. They are never saved again.

`observed` says what a campaign holds, in plain values. Its result at that commit is in the JSON
file beside each campaign. The two without one are of format 1 too, and
`test_released.py` has what they hold.
"""

import json
import uuid
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from askwise import Campaign, Costs, backtest

ROWS = 90
ARRAYS = ("rows", "X", "X_first", "y", "open", "open_first", "filled", "complete", "cost")


def observed(campaign):
    status, evidence = campaign.status(), campaign.evidence()
    return {
        "table": cells(campaign.table),
        "states": cells(campaign.states, typed=False),
        "money": [status.spent, status.committed, status.budget, status.remaining],
        "rounds": [[r.planned, r.tried, r.answered, r.pending, r.spent] for r in status.rounds],
        "callers": [[c.name, c.tried, c.answered, c.spent] for c in status.callers],
        "history": [[step.at, step.action, step.undone] for step in status.history],
        "plans": [[list(map(repr, p.ids)), list(map(repr, p.reserves))] for p in campaign.plans],
        "classes": list(map(repr, evidence.classes.tolist())),
        "levels": {column.name: list(column.levels) for column in evidence.encoder.columns},
        "evidence": {name: plain(getattr(evidence, name)) for name in ARRAYS},
        "columns": [c.name for c in status.columns],
        "attachments": campaign.attachments,
    }


def cells(frame, typed=True):
    """The text of each column's cells, the columns' types, and a pandas frame's index."""
    if isinstance(frame, np.ndarray):
        return plain(frame)
    found = {str(name): list(map(str, frame[name].to_list())) for name in frame.columns}
    if typed:
        found["(types)"] = list(map(str, frame.dtypes))
    if isinstance(frame, pd.DataFrame):
        found["(index)"] = list(map(str, frame.index))
    return found


def plain(array):
    return np.where(np.isnan(array.astype(float)), None, array).tolist()


def messy_rows(rng, count):
    def pick(*options):
        return options[rng.integers(len(options))]

    for n in range(count):
        bought = n % 9 < 7 and n < ROWS
        yield {
            "id": f"{n:04}",
            "phone": f"555-01{n:02}",
            "income": pick("1.250", "980,5", "12.500", "1.100,25", "€ 2.000", "(750)", "NA"),
            "ratio": pick("1,125", "2,375", "0,004", "1,250"),
            "share": pick("40%", "90", "70 %", "12,5%", "?"),
            "born": f"{pick(1, 3, 13, 25):02}/{pick(2, 4, 11):02}/{pick(28, 45, 99, 1987)}",
            "seen": pick("3 Mar 2024", "2024-03-01 3:08:44 PM", "2024-01-02T10:00+02:00", "n/a"),
            "zip": pick("02139", "02140", "10001", "00501", "", "NA"),
            "code": pick("042", "0042", "42", "7"),
            "account": pick("12345678901234567", "12345678901234568", "3"),
            "colour": pick("red", " Red", "RED.", "blue", "Zoë", "\uff42lue", "NA", "-99"),
            "allele": pick("AA", "Aa", "aa"),
            "garage": pick("Yes", "no", "YES", "N", ""),
            "age": pick(*map(str, range(20, 80)), "-99", "999", "-99,0"),
            "area": "",
            "lab": pick("4,5", "7,25", "11") if bought else "",
            "grade": pick("1", "2", "03") if bought else "",
            "y": pick("case", "Case ", "control", "control", "NA") if n % 30 else "",
        }


def from_csv(folder):
    rng, name = np.random.default_rng(0), folder / "messy.csv"
    rows = pl.DataFrame(list(messy_rows(rng, ROWS + 6))).select(pl.all().replace("", None))
    rows.head(ROWS).write_csv(name, separator=";")
    campaign = Campaign(
        name,
        "y",
        "id",
        Costs({"*": 1, "0007": 3}, {"*": 2}, {("lab", "grade"): 9}, {("0008", "area"): 0.5}),
        schema={"missing": [-99], "ranges": {"age": (0, 120)}, "groups": {"g": ["lab", "grade"]}},
        ask=["area", "lab", "grade", "zip"],
        add_columns=["visit"],
        show="phone",
        notes={"lab": "In mg/dl"},
        not_applicable={"area": {"garage": "no"}},
        budget=2000,
    )
    plan = campaign.plan(rows=12, split=2, reserves=True)
    a, b, c, d, e, f = plan.ids[::2]
    first = {"id": [a, b, c, d], "visit": ["25/03/2024", "01/02/2024", "refused", "02/02/24"]}
    first |= {"area": ["1.500", "20,5", "n/a", "-1"]}
    campaign.record(first, by="Ann", missing=[-1], date_order="dmy", decimal=",")
    campaign.record(first, by="Ann", missing=[-1], date_order="dmy", decimal=",")
    ended = {"id": [e, f, plan.ids[1], plan.reserves[0]]}
    ended |= {"status": ["withdrawn", "no answer", "do not contact", "refused"]}
    campaign.record(ended, by="Bo")
    campaign.record({"id": [plan.ids[1]], "status": ["active"]}, overwrite=True)
    campaign.record({"id": [a], "visit": ["unknown"]}, overwrite=True)
    campaign.record({"id": ["0001", "0002"], "zip": ["2141", "10002"]}, overwrite=True)
    campaign.amend(categorical=["zip", "grade", "garage"])
    campaign.record({"id": ["0003"], "grade": ["3 or more"], "colour": ["teal"]}, overwrite=True)
    campaign.close(1)
    campaign.record({"id": ["0004"], "lab": ["99"]}, overwrite=True)
    campaign.undo()
    newer = rows.tail(8).with_columns(phone=pl.format("777-{}", "id"), y=pl.lit("other"))
    newer.write_csv(folder / "newer.csv", separator=";")
    campaign.refresh(folder / "newer.csv", overwrite=True)
    campaign.refresh({"id": ["9999"], "y": ["case"], "age": ["50"]})
    campaign.undo()
    campaign.amend(budget=3000, costs={"*": 4}, stop_asking="zip")
    campaign.amend(categorical=["born", "code"])
    plan = campaign.plan(rows=5, strategy="random")
    campaign.record({"id": plan.ids[:2], "visit": ["2024-05-06", "2024-05-07"]}, by="ann")
    plan.write(folder / "messy-sheet.csv", overwrite=True)
    backtest(campaign, hide=["lab"], repeats=2, shares=[0.5], n_jobs=1)
    name.unlink()
    (folder / "newer.csv").unlink()
    return campaign


def from_pandas(folder):
    rng, n = np.random.default_rng(1), 24
    table = pd.DataFrame(
        {
            "id": [uuid.UUID(int=i) if i % 2 else i for i in range(n)],
            "whole": pd.array(rng.integers(0, 9, n), dtype="Int32"),
            "small": rng.normal(size=n).astype(np.float32),
            "flag": pd.array(rng.random(n) < 0.5, dtype="boolean"),
            "grade": pd.Categorical(rng.integers(1, 4, n), [3, 2, 1], ordered=True),
            "seen": pd.date_range("2024-01-31 09:00", periods=n, tz="Asia/Tokyo")[
                rng.permutation(n)
            ],
            "wait": pd.to_timedelta(rng.integers(1, 99, n), unit="h"),
            "text": rng.choice(["1,250", "2,500.5", "007"], n),
            "mixed": [[2.483, "3", 7][i % 3] for i in range(n)],
            5: rng.choice([1, 2, -9], n).astype(np.int8),
            "y": pd.Categorical(rng.choice([2, 10], n)),
        }
    ).set_axis(pd.Index(rng.permutation(n) + 100, name="row"))
    gappy = table.copy()
    gappy.iloc[:16, 1:7] = None
    campaign = Campaign(gappy, "y", "id", charge="answer", schema={"missing": {5: [-9]}})
    plan = campaign.plan(rows=6, strategy="mdis")
    campaign.record(table[table["id"].isin(plan.ids[:4])])
    campaign.refresh(table.head(3))
    campaign.amend(categorical=["whole", "small", "flag"])
    campaign.attachments["note"] = {"gain": 1.5}
    return campaign


def from_array(folder):
    """Its target has 30 distinct fractions, which were classes then and so stay classes."""
    rng = np.random.default_rng(2)
    y = rng.permutation(np.append(np.arange(60) % 30, np.arange(140) % 2)) / 4
    full = np.column_stack([rng.normal(size=(200, 2)).round(2), y])
    gappy = full.copy()
    gappy[:20, 1] = np.nan
    campaign = Campaign(gappy, 2)
    ids = campaign.plan(rows=10, strategy="random").ids
    campaign.record(full[ids[:7]], ids=ids[:7])
    backtest(campaign, "random", repeats=2, shares=[0.5], n_jobs=1)
    return campaign


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    here = Path(__file__).parent
    for name, make in {"messy": from_csv, "pandas": from_pandas, "array": from_array}.items():
        make(here).save(here / f"{name}.askwise", overwrite=True)
        seen = observed(Campaign.load(here / f"{name}.askwise"))
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in seen.items())
        (here / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
