"""Answers that come again, come late, or are taken back."""

import numpy as np
import polars as pl
import pytest

from askwise import AskwiseError, AskwiseWarning, Campaign

pytestmark = pytest.mark.filterwarnings("error::askwise.AskwiseWarning")
IDS = [f"R{number:02}" for number in range(30)]
JANUARY = pl.DataFrame({"id": IDS, "size": ["unknown"] * 10 + ["9"] * 20})


@pytest.fixture
def campaign(gappy):
    """With the size of R00 to R29 out on a sheet."""
    campaign = Campaign(gappy, "y", "id", ask="size")
    campaign.plan(30, strategy="random")
    return campaign


@pytest.fixture
def retried(campaign, tmp_path):
    campaign.record(JANUARY)
    campaign.plan(10, strategy="random", retry="unknown")
    campaign.save(tmp_path / "study.askwise")
    return Campaign.load(tmp_path / "study.askwise")


def size(value, record="R00"):
    return {"id": [record], "size": [value]}


@pytest.mark.parametrize(
    "again", [JANUARY, JANUARY.reverse(), JANUARY.head(10)], ids=["same", "sorted", "part"]
)
def test_a_file_that_could_answer_two_rounds_must_name_one(retried, again):
    with pytest.raises(AskwiseError, match=r"Rounds 1 and 2 both asked.*round=2.*round=1"):
        retried.record(again)
    assert not retried.record(again, round=1).changed
    assert retried.record(again, round=2).cost == 10
    assert not retried.record(again).changed
    with pytest.raises(AskwiseError, match="no round 3"):
        retried.record(again, round=3)


def test_a_new_reply_to_the_one_open_question_needs_no_round(retried):
    assert retried.record(size(8)).cost == 1
    assert retried.status().rounds[1].answered == 1


def test_a_late_file_is_in_doubt_unless_only_one_round_asked_all_its_records(gappy):
    campaign = Campaign(gappy, "y", "id", ask="size")
    first = campaign.plan(10, strategy="random").ids
    campaign.close()
    campaign.plan(30, strategy="random")
    with pytest.raises(AskwiseError, match="could answer either"):
        campaign.record({"id": first, "size": [9] * 10})
    assert campaign.record(JANUARY).cost == campaign.status().rounds[1].spent == 30


@pytest.mark.parametrize("seed", range(4))
def test_a_file_without_keys_is_billed_as_with_them_or_stops(gappy, seed):
    rng = np.random.default_rng(seed)
    keyed, keyless = (Campaign(gappy.slice(20, 14), "y", "id", ask="size") for _ in range(2))
    files = []
    for number in range(1, 5):
        for campaign in (keyed, keyless):
            plan = campaign.plan(5, strategy="random", retry=["unknown", "unreachable"])
        sheet = plan.sheets()[0].cells
        replies = pl.Series(rng.choice(["9", "unknown", "unknown", ""], len(sheet))).replace(
            "", None
        )
        sheet = sheet.select("id", "check", size=replies).with_columns(
            status=pl.when(pl.col("size").is_null() & (number % 2 == 0)).then(pl.lit("busy"))
        )
        files.append(sheet.drop("check"))
        keyed.record(sheet, close=True)
        for file in files:
            try:
                keyless.record(file, close=file is files[-1])
            except AskwiseError as error:
                assert error.notice.code == "ambiguous-round"
        keyless.record(files[-1], round=number, close=True)
        assert keyless.status().rounds == keyed.status().rounds


def test_an_undone_merge_can_be_made_again(campaign):
    receipt = campaign.record(JANUARY)
    campaign.undo()
    assert campaign.record(JANUARY) == receipt


def test_a_repeated_file_closes_its_own_round_and_no_later_one(campaign):
    answers = JANUARY.with_columns(pl.col("size").replace("unknown", None))
    campaign.record(answers)
    assert campaign.record(answers, close=True).reopened == 10
    campaign.plan(5, strategy="random")
    assert not campaign.record(answers, close=True).changed


@pytest.mark.parametrize("way", ["refresh", "record"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_what_a_sheet_printed_never_reverts_a_correction(gappy, way, overwrite):
    campaign = Campaign(gappy, "y", "id")
    sheet = campaign.plan(30, strategy="random").sheets()[0].cells
    other = "red" if gappy["colour"][1] == "blue" else "blue"
    getattr(campaign, way)({"id": ["R01"], "colour": [other]}, overwrite=True)
    receipt = campaign.record(sheet.with_columns(size=pl.lit("9")), overwrite=overwrite)
    assert (receipt.answered, campaign.table["colour"][1]) == (30, other)


@pytest.mark.parametrize(
    ("reply", "options"), [("9", {}), ("8", {"keep_known": True}), ("refused", {"overwrite": True})]
)
def test_a_reply_is_paid_once_though_a_refresh_came_first(campaign, reply, options):
    campaign.refresh(size(9))
    assert campaign.record(size(reply), **options).cost == 1
    assert not campaign.record(size(reply), keep_known=True).changed
    assert (campaign.status().rounds[0].tried, campaign.table["size"][0]) == (1, 9)


def test_a_reprint_does_not_answer_its_own_questions(gappy):
    campaign = Campaign(gappy, "y", "id")
    plan = campaign.plan(30, strategy="random")
    campaign.refresh(size(9))
    assert not campaign.record(plan.sheets()[0].cells).changed


@pytest.mark.parametrize("charge", ["attempt", "answer"])
def test_an_answer_is_withdrawn_and_given_again_at_no_further_cost(tmp_path, gappy, charge):
    campaign = Campaign(gappy, "y", "id", ask="size", charge=charge)
    campaign.plan(30, strategy="random")
    campaign.record(size(9))
    with pytest.warns(AskwiseWarning, match="Not taken.*'size' of R00"):
        assert not campaign.record(size("unknown")).changed
    assert campaign.record(size("unknown"), overwrite=True).withdrawn == 1
    campaign.save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    assert campaign.table.equals(gappy)
    assert campaign.states["size"][0] == "unknown"
    with pytest.warns(AskwiseWarning, match="Not taken"):
        assert not campaign.record(size(9)).changed
    assert not campaign.refresh(size(9)).changed
    assert (campaign.record(size(8)).answered, campaign.status().spent) == (1, 1)


def test_neither_a_blank_nor_the_tables_own_value_is_a_withdrawal(campaign):
    campaign.record(size(9))
    assert not campaign.record(size(None), overwrite=True).changed
    for cells in (size("NA"), size("unknown", "R35")):
        with pytest.warns(AskwiseWarning, match="Not taken"):
            assert not campaign.record(cells, overwrite=True).changed


@pytest.mark.parametrize("word", ["do not call", "Withdrew consent"])
def test_an_exclusion_is_taken_back_only_with_overwrite(campaign, word):
    def status(word, **options):
        return campaign.record({"id": ["R00"], "status": [word]}, **options)

    status(word)
    assert not status("done", overwrite=True).changed
    with pytest.warns(AskwiseWarning, match="Still excluded.*'R00'"):
        assert not status("active").changed
    assert status("active", overwrite=True).reinstated == 1
    assert campaign.plan(5, strategy="random").ids == ["R00"]
    assert campaign.undo() and campaign.undo().startswith("the merge of 1 record")


@pytest.fixture
def unplanned(gappy):
    return Campaign(gappy, "y", "id", ask="size")


def test_the_gaps_of_a_whole_export_are_no_replies(tmp_path, unplanned):
    export = pl.DataFrame({"id": IDS, "size": "NA"})
    assert not unplanned.record(export, by="Ann").changed
    unplanned.save(tmp_path / "study.askwise")
    campaign = Campaign.load(tmp_path / "study.askwise")
    campaign.plan(10, strategy="random")
    with pytest.warns(AskwiseWarning, match="For 10 records of round 1"):
        assert not campaign.record(export).changed
    status = campaign.status()
    assert ([step.action for step in status.history], status.callers) == (["start", "plan"], [])
    assert campaign.record(export, round=1).cost == 10


def test_a_merge_that_changed_nothing_is_no_step_for_undo(campaign):
    campaign.record(size(9))
    campaign.record(size(None, "R01"))
    assert campaign.undo().startswith("the merge of 1 record")
    campaign.record(size(None, "R01"))
    assert campaign.undo().startswith("plan 1")
    assert not campaign.record(size(None, "R01")).changed
    with pytest.raises(AskwiseError, match="nothing to undo"):
        campaign.undo()


def test_a_file_that_is_known_or_only_tried_adds_nothing_to_the_ledger(tmp_path, campaign):
    campaign.record(JANUARY)
    campaign.save(path := tmp_path / "study.askwise")
    before = path.read_bytes()
    campaign.record(JANUARY.reverse())
    campaign.record(JANUARY.head(3), dry_run=True)
    campaign.save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("way", ["refresh", "record"])
def test_a_code_is_kept_though_its_file_brings_nothing_else(unplanned, way):
    take = getattr(unplanned, way)
    assert take(size(-1), missing=[-1]).changed
    assert not take(size(-1, "R01")).changed
    unplanned.undo()
    with pytest.warns(AskwiseWarning, match="-1 stands apart"):
        take(size(-1, "R01"))


def test_a_sign_for_a_gap_stays_one_once_its_column_holds_categories(campaign):
    answers = {"id": IDS[:3], "size": ["NA", "?", "3"]}
    campaign.record(answers)
    campaign.amend(categorical="size")
    assert not campaign.record(answers).changed
    with pytest.warns(AskwiseWarning, match="New in column 'size': 'none'"):
        assert campaign.record(size("none")).answered == 1


def test_a_value_that_is_not_taken_brings_no_category(gappy):
    campaign = Campaign(gappy, "y", "id")
    assert not campaign.record({"id": ["R01"], "colour": ["teal"]}, keep_known=True).changed
    with pytest.warns(AskwiseWarning, match="'colour': 'teal'\\."):
        campaign.record({"id": IDS[:3], "colour": ["teal", "cyan", "red"]}, keep_known=True)
    assert campaign.table["colour"][:3].to_list() == ["teal", gappy["colour"][1], "red"]
