import numpy as np
import polars as pl
import pytest

from askwise import Campaign
from askwise.web import create_app
from askwise.web.folder import Folder
from tests.web.visitor import TOKEN, Visitor

collect_ignore = ["browser.py"]  # it needs Chromium, so it runs only when it is named


@pytest.fixture(scope="session")
def truth():
    """120 patients with every value known."""
    rng = np.random.default_rng(0)
    ill = rng.random(120) < 0.4
    return pl.DataFrame(
        {
            "id": [f"P{n:03}" for n in rng.permutation(120)],
            "site": rng.choice(["York", "Leeds"], 120),
            "age": rng.integers(30, 80, 120),
            "lab": rng.normal(5 + 2 * ill, 1).round(1),
            "scan": rng.normal(20, 3, 120).round(1),
            "ill": np.where(ill, "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def table(truth):
    return truth.with_columns(lab=pl.lit(None, pl.Float64), scan=pl.lit(None, pl.Float64))


@pytest.fixture
def root(tmp_path):
    (tmp_path / "folder" / ".scratch").mkdir(parents=True)
    return tmp_path / "folder"


@pytest.fixture
def app(root):
    return create_app(Folder(root, root / ".scratch"), TOKEN)


@pytest.fixture
def visitor(app):
    return Visitor(app)


@pytest.fixture
def study(root, table):
    """The path of a campaign that has no round yet."""
    path = root / "trial.askwise"
    Campaign(table, "ill", "id", costs={"lab": 2, "scan": 3}, budget=500).save(path)
    return path


@pytest.fixture
def planned(study, truth):
    """The true answers to a round of ten records that is out."""
    campaign = Campaign.load(study)
    ids = campaign.plan(10, strategy="random").ids
    campaign.save(study)
    return truth.filter(pl.col("id").is_in(ids)).select("id", "lab", "scan")
