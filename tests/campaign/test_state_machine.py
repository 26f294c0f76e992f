"""Any sequence of operations must leave a campaign as it leaves a few dicts and loops."""

import copy
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from askwise import AskwiseError, Campaign

PRICES, CONTACT, BUDGET = {"a": 2, "b": 5}, 1, 45
WORDS = {"refused": "refused", "don't know": "unknown", "n/a": "not applicable"}
STATUSES = {"no answer": "unreachable", "do not contact": "excluded", "active": "active"}
REPLIES = st.sampled_from([None, "1", "1", "2", *WORDS])


def price(columns):
    return sum(PRICES[name] for name in columns) + CONTACT * bool(columns)


@dataclass
class Visit:
    """One record on one sheet."""

    questions: set
    replies: dict = field(default_factory=dict)
    status: str | None = None
    closed: bool = False
    paid: set = field(default_factory=set)
    printed: set = field(default_factory=set)  # the cells that were replaced since the plan


@dataclass
class Reference:
    charge: str
    labels: dict
    values: dict  # by (ID, column), as are the next two
    marks: dict = field(default_factory=dict)
    corrected: set = field(default_factory=set)
    first: set = field(default_factory=set)  # the cells that came with their record
    records: dict = field(default_factory=dict)
    rounds: list = field(default_factory=list)  # each a Visit by ID

    def waiting(self, visit):
        return set() if visit.closed or visit.status else visit.questions - visit.replies.keys()

    def visits(self):
        return [pair for visits in self.rounds for pair in visits.items()]

    def state(self, record, column):
        mark = self.marks.get((record, column))
        if (record, column) in self.values:
            return "answered" if mark == "answered" else "known"
        if any(r == record and column in self.waiting(visit) for r, visit in self.visits()):
            return "pending"
        return mark or "open"

    def spent(self):
        return sum(price(visit.paid) for _, visit in self.visits())

    def committed(self):
        most = sum(price(v.paid | self.waiting(v)) for _, v in self.visits())
        return most - self.spent()

    def questions(self, record, retry):
        states = {column: self.state(record, column) for column in PRICES}
        free = self.records.get(record, "active") in ("active", *retry)
        if not free or self.labels[record] is None or "pending" in states.values():
            return set()
        return {column for column, state in states.items() if state in ("open", *retry)}

    def answers(self, visit, cells):
        """The values among the cells, less those that the sheet may have printed."""
        given = {c: float(cell) for c, cell in cells.items() if cell and cell not in WORDS}
        return {
            c: v for c, v in given.items() if c in visit.questions or (c, v) not in visit.printed
        }

    def conflicts(self, number, record, cells):
        given = self.answers(self.rounds[number][record], cells)
        return [c for c, value in given.items() if self.values.get((record, c), value) != value]

    def write(self, record, column, value, by_merge):
        if (was := self.values.pop((record, column), None)) not in (None, value):
            self.corrected |= {(record, column, was)} if by_merge else set()
            for visit in (visits[record] for visits in self.rounds if record in visits):
                visit.printed.add((column, was))
        if value is not None:
            self.values[record, column] = value

    def reply(self, record, column, cell, visit, asked_again, overwrite):
        key, asked = (record, column), column in visit.questions
        awaited = asked and column not in visit.replies
        if cell in WORDS:
            if asked_again or WORDS[cell] == (
                visit.replies.get(column) if asked else self.marks.get(key)
            ):
                return None
            bought = self.marks.get(key) == "answered" and key not in self.first
            if overwrite and bought and not awaited:
                self.write(record, column, None, by_merge=True)
            return WORDS[cell] if awaited or key not in self.values else None
        value = self.answers(visit, {column: cell}).get(column)
        revived = key not in self.values and (*key, value) in self.corrected and not overwrite
        if value is None or (not awaited and (revived or self.values.get(key) == value)):
            return None
        self.write(record, column, value, by_merge=True)
        return "answered"

    def merge(self, number, record, cells, status, overwrite):
        visit, excluded = self.rounds[number][record], self.records.get(record) == "excluded"
        asked_again = any(record in later for later in self.rounds[number + 1 :])
        for column, cell in cells.items():
            if reply := self.reply(record, column, cell, visit, asked_again, overwrite):
                visit.replies[column] = reply
                if reply == "answered" or (record, column) not in self.values:
                    self.marks[record, column] = reply
                if reply == "answered" or self.charge == "attempt":
                    visit.paid |= {column} & visit.questions
                if self.records.get(record) == "unreachable":
                    del self.records[record]
        state = STATUSES.get(status)
        unreachable = state == "unreachable" != visit.status and not asked_again
        if excluded and state == "active" and overwrite:
            del self.records[record]
        elif not excluded and (state == "excluded" or unreachable):
            self.records[record] = visit.status = state
            visit.paid |= visit.questions if self.charge == "attempt" else set()

    def close(self, number):
        if any(map(self.waiting, self.rounds[number].values())):
            for visit in self.rounds[number].values():
                visit.closed = True


class Campaigns(RuleBasedStateMachine):
    @initialize(charge=st.sampled_from(["attempt", "answer"]))
    def start(self, charge):
        labels = {f"R{n}": "pq"[n % 2] for n in range(7)} | {"R7": None}
        values = {("R0", "a"): 1.0, ("R1", "b"): 2.0, ("R2", "a"): 2.0, ("R2", "b"): 1.0}
        self.model, self.past, self.sheets = Reference(charge, labels, values), [], []
        self.model.first = set(values)
        costs = {"record": CONTACT, **PRICES}
        self.campaign = Campaign(
            self.frame(labels, values), "y", "id", costs, budget=BUDGET, charge=charge
        )
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "study.askwise")

    def teardown(self):
        if hasattr(self, "folder"):
            self.folder.cleanup()

    @staticmethod
    def frame(labels, values):
        columns = {c: pl.Series([values.get((r, c)) for r in labels], dtype=float) for c in PRICES}
        return pl.DataFrame({"id": list(labels), **columns, "y": list(labels.values())})

    def step(self, before, changed):
        assert changed == (before != self.model)
        if changed:
            self.past.append(before)

    @rule(rows=st.integers(1, 3), retry=st.sampled_from([(), (), ("refused", "unreachable")]))
    def plan(self, rows, retry):
        model, before = self.model, copy.deepcopy(self.model)
        left = max(0, BUDGET - model.spent() - model.committed())
        wanted = {r: asks for r in model.labels if (asks := model.questions(r, retry))}
        plan = self.campaign.plan(rows, strategy="random", retry=retry)
        assert len(set(plan.ids)) == len(plan) <= rows
        assert plan.cost == sum(price(wanted[record]) for record in plan.ids) <= left
        if len(plan) < rows:
            assert all(price(wanted[r]) > left - plan.cost for r in wanted.keys() - set(plan.ids))
        if plan:
            self.sheets[len(model.rounds) :] = [plan.sheets()[0].cells]
            model.rounds.append({record: Visit(wanted[record]) for record in plan.ids})
        self.step(before, bool(plan))

    @precondition(lambda self: self.model.rounds)
    @rule(data=st.data(), overwrite=st.booleans(), close=st.sampled_from([False, False, True]))
    def merge_part_of_a_sheet(self, data, overwrite, close):
        model, before = self.model, copy.deepcopy(self.model)
        number = data.draw(st.integers(0, len(model.rounds) - 1))
        keys = dict(self.sheets[number].select("id", "check").rows())
        records = data.draw(st.lists(st.sampled_from(list(keys)), min_size=1, unique=True))
        cells = {record: {column: data.draw(REPLIES) for column in PRICES} for record in records}
        status = {r: data.draw(st.sampled_from([None, None, None, *STATUSES])) for r in records}
        rows = [{"id": r, "check": keys[r], "status": status[r], **cells[r]} for r in records]
        if not overwrite and any(model.conflicts(number, r, cells[r]) for r in records):
            with pytest.raises(AskwiseError, match="overwrite"):
                self.campaign.record(rows, close=close)
            return
        closing = close and any(map(model.waiting, model.rounds[number].values()))
        for record in records:
            model.merge(number, record, cells[record], status[record], overwrite)
        for visit in model.rounds[number].values():
            visit.closed |= closing
        receipt = self.campaign.record(rows, overwrite=overwrite, close=close)
        assert receipt.cost == model.spent() - before.spent()
        self.step(before, receipt.changed)
        assert not self.campaign.record(rows, close=close).changed

    @precondition(lambda self: self.model.rounds)
    @rule(data=st.data())
    def close(self, data):
        number, before = (
            data.draw(st.integers(0, len(self.model.rounds) - 1)),
            copy.deepcopy(self.model),
        )
        self.model.close(number)
        self.step(before, self.campaign.close(number + 1).changed)

    @rule(record=st.integers(0, 9), a=st.sampled_from([None, 1.0, 2.0]), overwrite=st.booleans())
    def refresh(self, record, a, overwrite):
        model, before = self.model, copy.deepcopy(self.model)
        record, label = f"R{record}", "pq"[record % 2]
        export = self.frame({record: label}, {(record, "a"): a})
        news = a is not None and (record, "a", a) not in model.corrected
        if news and model.values.get((record, "a"), a) != a and not overwrite:
            with pytest.raises(AskwiseError, match="overwrite"):
                self.campaign.refresh(export)
            return
        if news and record not in model.labels:
            model.first.add((record, "a"))
        model.labels[record] = label
        if news:
            model.write(record, "a", a, by_merge=False)
        self.step(before, self.campaign.refresh(export, overwrite=overwrite).changed)

    @rule()
    def undo(self):
        if self.past:
            self.campaign.undo()
            self.model = self.past.pop()
        else:
            with pytest.raises(AskwiseError, match="nothing to undo"):
                self.campaign.undo()

    @rule(load=st.booleans())
    def save(self, load):
        self.campaign.save(self.path)
        if load:
            self.campaign = Campaign.load(self.path)

    @invariant()
    def agrees_with_the_reference(self):
        model, status = self.model, self.campaign.status()
        assert self.campaign.table.equals(self.frame(model.labels, model.values))
        assert self.campaign.states.rows() == [
            (r, model.records.get(r, "active"), *(model.state(r, c) for c in PRICES))
            for r in model.labels
        ]
        assert (status.spent, status.committed) == (model.spent(), model.committed())
        assert status.plannable == sum(bool(model.questions(r, ())) for r in model.labels)


Campaigns.TestCase.settings = settings(max_examples=10, stateful_step_count=25)
TestCampaigns = pytest.mark.filterwarnings(
    "ignore:With these answers", "ignore:Not taken", "ignore:Still excluded"
)(Campaigns.TestCase)
