import polars as pl
import pytest
from polars.testing import assert_frame_equal

from askwise import AskwiseError, AskwiseWarning
from askwise.files import parquet
from askwise.serving import Records, score, score_batches
from tests.weather import blanked, weather, weather_model

NEW = weather(60, seed=1)


def write(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.write_parquet(path)
    return path


@pytest.fixture
def batches_of_ten(monkeypatch):
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 10 * NEW.width)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_file_is_scored_in_batches_with_one_warning(tmp_path, batches_of_ten, n_jobs):
    table = NEW.with_columns(sky=pl.format("teal {}", "station"))
    records = Records(write(table, tmp_path / "new.parquet"), n_jobs=n_jobs)
    with pytest.warns(AskwiseWarning, match="sky: teal 000") as caught:
        batches = list(score_batches(weather_model(), records))
    assert len(caught) == 1
    assert [batch.height for batch in batches] == [10] * 6
    assert_frame_equal(pl.concat(batches), score(weather_model(), blanked(NEW, "sky")))


def test_a_bad_cell_in_a_later_batch_is_named_by_its_row_in_the_file(tmp_path, batches_of_ten):
    table = NEW.with_columns(NEW["wind"].scatter(44, float("inf")))
    with pytest.raises(AskwiseError, match=r"new\.parquet, row 45, column 'wind'"):
        score(weather_model(), write(table, tmp_path / "new.parquet"))


def test_the_first_results_come_before_the_file_is_read_to_its_end(tmp_path, batches_of_ten):
    table = NEW.with_columns(NEW["wind"].scatter(59, float("inf")))
    assert next(score_batches(weather_model(), write(table, tmp_path / "new.parquet"))).height == 10


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_folders_names_supply_the_column_that_it_is_partitioned_by(tmp_path, n_jobs):
    table = NEW.with_columns(pl.col("sky").replace("red", None))
    table.write_parquet(tmp_path / "typed", partition_by="sky")
    for file in (tmp_path / "typed").rglob("*.parquet"):
        part = pl.read_parquet(file, hive_partitioning=False).drop("sky")
        write(part, tmp_path / "bare" / file.parent.name / file.name)
    write(NEW, tmp_path / "bare" / "_temporary" / "0.parquet")
    for folder in ("typed", "bare"):
        scored = score(weather_model(), Records(tmp_path / folder, n_jobs=n_jobs))
        assert_frame_equal(scored.sort("station"), score(weather_model(), table))


def test_partitions_come_in_the_order_of_their_numbers_and_share_one_warning(tmp_path):
    table = blanked(NEW, "temp", "feels", "wind", "sky")
    for number, part in enumerate(table.iter_slices(5)):
        write(part, tmp_path / f"part.{number}.parquet")
    with pytest.warns(AskwiseWarning, match="No value is known in 60") as caught:
        assert score(weather_model(), tmp_path)["station"].equals(NEW["station"])
    assert len(caught) == 1


def test_a_folder_that_is_no_table_is_refused(tmp_path):
    with pytest.raises(AskwiseError, match=r"no \.parquet file"):
        score(weather_model(), tmp_path)
    write(NEW, tmp_path / "a.parquet")
    write(NEW.drop("station"), tmp_path / "b.parquet")
    with pytest.raises(AskwiseError, match="differ in their ID column"):
        score(weather_model(), tmp_path)
    write(NEW.drop("temp"), tmp_path / "b.parquet")
    with pytest.raises(AskwiseError, match=r"b\.parquet: The table has no column 'temp'"):
        score(weather_model(), tmp_path)


def test_nothing_in_a_folder_is_left_out_in_silence(tmp_path):
    folder = tmp_path / "records"
    for name in ("a.parquet", "B.PARQUET", "000000_0", "_SUCCESS"):
        write(NEW, folder / name)
    (folder / "linked").symlink_to(write(NEW, tmp_path / "elsewhere" / "c.parquet").parent)
    with pytest.warns(AskwiseWarning, match=r"records: '000000_0', 'linked'\. Only"):
        assert score(weather_model(), folder).height == 2 * NEW.height


def test_a_partition_that_cannot_be_reached_is_an_error(tmp_path, monkeypatch):
    write(NEW, tmp_path / "a.parquet")
    (tmp_path / "b.parquet").symlink_to(tmp_path / "gone.parquet")
    with pytest.raises(AskwiseError, match="Cannot read"):
        score(weather_model(), tmp_path)

    def refusing(folder):  # permissions would not stop an administrator who runs the tests
        raise PermissionError(13, "Permission denied", folder)

    monkeypatch.setattr("os.scandir", refusing)
    with pytest.raises(AskwiseError, match="Permission denied"):
        score(weather_model(), tmp_path)
