import numpy as np
import polars as pl
import pytest

from askwise import Campaign
from askwise.files import write_table
from tests.web.visitor import csv


def loaded(visitor, files, **more):
    page = visitor.open("/").follow("Start a study")
    return page.fill({"Table": files, **more}).click("Read the table")


def with_target(visitor, frame, target="ill"):
    return loaded(visitor, csv(frame)).fill({"Target": target}).click("Continue")


def test_a_study_starts_with_the_terms_that_were_typed(visitor, root, table):
    page = loaded(visitor, csv(table))
    assert "120 records, 0 of them complete" in page.text
    assert page.value("ID") == ["id"]
    page = page.fill({"Target": "ill"}).click("Continue")
    terms = {"Buy scan": False, "Price of lab": "2.5", "Show site": True, "Total budget": "300"}
    more = {"Price per record": "1", "New columns": "iron", "Name of the study": "Première 1"}
    page = page.fill(terms | more).click("Start the study")
    assert "Next: plan the first round" in page.text
    settings = Campaign.load(root / "Première 1.askwise").settings
    assert (settings.target, settings.id_column, settings.budget) == ("ill", "id", 300)
    assert (settings.ask, settings.show) == (("lab", "iron"), ("site",))
    assert (settings.costs.columns, settings.costs.contacts) == ({"lab": 2.5}, {"*": 1})


def test_a_finding_is_settled_with_a_click_and_can_be_taken_back(visitor, root, table):
    coded = table.with_columns(age=pl.Series([-99] * 6 + table["age"][6:].to_list()))
    page = with_target(visitor, coded).fill({"Price of lab": "7"}).click("count it as a gap")
    assert "'-99' is a gap in age" in page.text
    assert (page.value("Buy age"), page.value("Price of lab")) == (["on"], ["7"])
    assert "If that means a gap" in page.click("Take back").text
    page.click("Start the study")
    campaign = Campaign.load(root / "table.askwise")
    assert np.isnan(campaign.evidence().X[:, campaign.features.index("age")]).sum() == 6


def test_mistakes_stand_by_their_fields_and_keep_what_was_typed(visitor, root, table):
    typed = {"Price of lab": "1,5", "Price of scan": "3", "Total budget": "-2", "Buy scan": True}
    page = with_target(visitor, table).fill(typed).click("Start the study")
    assert "Type a number" in page.mistake("Price of lab")
    assert "Type a number" in page.mistake("Total budget")
    assert (page.value("Price of lab"), page.value("Price of scan")) == (["1,5"], ["3"])
    assert not list(root.glob("*.askwise"))
    page.fill({"Price of lab": "1.5", "Total budget": ""}).click("Start the study")
    assert Campaign.load(root / "table.askwise").settings.costs.columns == {"lab": 1.5, "scan": 3}


def test_a_wrong_name_hides_no_other_mistake(visitor, table):
    typed = {"Price of lab": "two", "Name of the study": "a/b"}
    page = with_target(visitor, table).fill(typed).click("Start the study")
    assert "Type a number" in page.mistake("Price of lab")
    assert "Use a name" in page.mistake("Name of the study")


def test_a_dot_that_may_mark_thousands_is_not_guessed(visitor, root, table):
    typed = {"Price of lab": "1.125", "Price of scan": "0.250", "Total budget": "12.500"}
    page = with_target(visitor, table).fill(typed).click("Start the study")
    assert "Type 12500 or 12.5" in page.mistake("Total budget")
    page.fill({"Total budget": "12500"}).click("Start the study")
    prices = Campaign.load(root / "table.askwise").settings.costs.columns
    assert prices == {"lab": 1.125, "scan": 0.25}


def test_a_stray_word_is_named_by_its_line_in_the_file(visitor, table):
    ages = table["age"].cast(pl.String).scatter(3, "ask Jo")
    assert "In line 5, 'ask Jo' is not" in loaded(visitor, csv(table.with_columns(ages))).text


def test_each_step_names_what_it_lacks(visitor, table):
    assert "Choose a file" in visitor.open("/new").click("Read the table").mistake("Table")
    assert "Choose the column" in loaded(visitor, csv(table)).click("Continue").mistake("Target")
    page = with_target(visitor, table).fill({"Buy lab": False, "Buy scan": False})
    assert "Tick a column to buy" in page.click("Start the study").text


def test_an_unreadable_file_is_called_by_its_own_name(visitor, root):
    mistake = loaded(visitor, {"étude.xlsx": b"PK\x03\x04 no workbook"}).mistake("Table")
    assert "étude.xlsx" in mistake
    assert str(root) not in mistake


def test_a_changed_target_is_checked_before_the_study_starts(visitor, root, table):
    leaky = table.with_columns(outcome=pl.col("ill").replace({"yes": "died", "no": "lived"}))
    page = with_target(visitor, leaky, "site").fill({"Target": "ill"}).click("Start the study")
    assert "It alone gives the label" in page.text
    assert not list(root.glob("*.askwise"))
    page.click("leave it out").click("Start the study")
    assert "outcome" not in Campaign.load(root / "table.askwise").features


def test_visits_are_grouped_with_a_click(visitor, root):
    rng, person = np.random.default_rng(0), np.arange(200) // 5
    visits = pl.DataFrame(
        {
            "patient": [f"p{n}" for n in person],
            "lab": np.where(rng.random(200) < 0.5, np.nan, rng.random(200)),
            "ill": (rng.random(40) < 0.5)[person],
        }
    ).fill_nan(None)
    page = with_target(visitor, visits).click("Start the study")
    assert "a model would recognise them" in page.text
    page.click("group by patient").click("Start the study")
    assert Campaign.load(root / "table.askwise").settings.group == "patient"


def test_a_workbook_starts_with_a_codebook_and_a_price_list(visitor, root, table, tmp_path):
    write_table(table, tmp_path / "cohort.xlsx")
    codebook = pl.DataFrame({"column": ["lab"], "label": ["Ferritin"], "range": ["0:50"]})
    files = {"cohort.xlsx": (tmp_path / "cohort.xlsx").read_bytes()}
    page = loaded(visitor, files, Codebook=csv(codebook, "codebook.csv"))
    assert "Ferritin" in page.text
    page = page.fill({"Target": "age", "The target holds": "regression"}).click("Continue")
    prices = csv(pl.DataFrame({"column": ["panel = lab + scan"], "cost": [9]}), "prices.csv")
    page.fill({"Price list": prices}).click("Start the study")
    settings = Campaign.load(root / "cohort.askwise").settings
    assert (settings.task, settings.schema.limits("lab")) == ("regression", (0, 50))
    assert settings.costs.bundles == {("lab", "scan"): 9}


def test_a_redcap_export_starts_at_one_event_and_goes_back_as_an_import(
    visitor, root, table, truth, tmp_path
):
    events = [table.with_columns(redcap_event_name=pl.lit(e)) for e in ("a_arm_1", "b_arm_1")]
    fields = {"field_name": table.columns, "form_name": "main", "field_type": "text"}
    dictionary = csv(pl.DataFrame(fields | {"field_label": table.columns}), "dictionary.csv")
    page = loaded(visitor, csv(pl.concat(events)), Codebook=dictionary)
    assert page.link("name another") == "#event"
    page = page.click("use a_arm_1").fill({"Target": "ill"}).click("Continue")
    page = page.click("Start the study").follow("Take in answers")
    page = page.fill({"Files": csv(truth[:2].select("id", "lab"))}).click("Check the files")
    page = page.click("Save these answers").follow("Export").fill({"To import": True})
    written = pl.read_csv(page.click("Write the file").download("Download", tmp_path))
    assert written["lab"].to_list() == truth["lab"][:2].to_list()
    assert set(written["redcap_event_name"]) == {"a_arm_1"}


@pytest.mark.parametrize("name", ["trial", "TRIAL", "../out", "/out", "a\\b", ".hidden", ""])
def test_a_name_that_is_taken_or_is_a_path_is_refused(visitor, study, table, tmp_path, name):
    before = study.read_bytes()
    page = with_target(visitor, table).fill({"Name of the study": name}).click("Start the study")
    assert "name" in page.mistake("Name of the study")
    assert list(tmp_path.rglob("*.askwise")) == [study]
    assert study.read_bytes() == before


def test_the_demo_plays_the_lab_and_a_double_click_opens_one(visitor, root, tmp_path):
    home = visitor.open("/")
    home.send("Open the demo")
    page = home.click("Open the demo").follow("Plan round 1")
    assert [path.name for path in root.glob("*.askwise")] == ["demo.askwise"]
    page = page.fill({"Number of records": "4", "At random": True}).click("Plan the round")
    filled = page.download("As filled in", tmp_path)
    page = page.follow("Take in answers").fill({"Files": {filled.name: filled.read_bytes()}})
    assert "4 records with something new, at a cost of 200" in page.click("Check the files").text
