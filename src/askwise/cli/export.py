"""askwise export"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from askwise.cli.options import Force, Json, Output, Repeated, column_names
from askwise.cli.output import say, say_json, say_next
from askwise.errors import AskwiseError
from askwise.text import counted

if TYPE_CHECKING:
    import polars as pl

    from askwise.campaign import Campaign


def export(
    study: Path,
    /,
    *,
    output: Output,
    design: bool = False,
    columns: Repeated = (),
    for_training: bool = False,
    format: Literal["redcap"] | None = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write the table with every answer filled in, and what became of each record.

    Args:
        study: The campaign file.
        output: A .csv, .tsv, .xlsx, .parquet, .sav, .dta or .arff file, or - to print CSV.
        design: Add each record's inclusion probability, design weight and round, for estimates in
            R's survey or in Stata.
        columns: With --design, the bought columns that the analysis needs. By default all.
        for_training: Write the table before any purchase, and below it a fair sample of the
            completed records. That is the safer one to train on in another program.
        format: With redcap, write the bought answers alone, as a file to import into REDCap.
    """
    from askwise.campaign import Campaign
    from askwise.files import check_output, write_table

    printing = str(output) == "-"
    if printing and json:
        raise AskwiseError("-o - and --json would both print. Leave one of them out.")
    if format and (design or columns or for_training):
        raise AskwiseError("An import file holds the answers alone. Leave out the other options.")
    check_output(output, force=force, inputs=[study], table=True)
    campaign = Campaign.load(study)
    if format:
        _to_redcap(campaign, output, json)
        return
    needed = column_names(columns, campaign.settings.ask)
    table = campaign.export("polars", for_training=for_training, design=design, columns=needed)
    write_table(table, output, campaign.csv_style, campaign.codebook)
    if json:
        say_json({"output": output, "rows": table.height, "columns": table.columns})
    elif not printing:
        say(f"Wrote {table.height:,} {'rows' if for_training else 'records'} to {output}.")
        if withdrawn := (campaign.dispositions == "withdrawn").sum():
            say(f"Withdrawn records left out: {withdrawn:,}.")
        _explain(campaign, table, design, for_training)
        say_next("train", study, "-o", study.with_suffix(".model"))


def _to_redcap(campaign: "Campaign", output: Path, json: bool) -> None:
    from askwise.files import write_redcap

    codebook = campaign.settings.schema.codebook
    if not codebook.redcap:
        raise AskwiseError(
            "An import file needs the project's data dictionary, and this campaign has none. "
            "Start a campaign from a REDCap export with --codebook."
        )
    records = write_redcap(campaign.answers(), output, codebook)
    if json:
        say_json({"output": output, "rows": records})
    elif str(output) != "-":
        say(f"Wrote the answers of {counted(records, 'record')} to {output}.")
        say("Upload it with REDCap's Data Import Tool, and let blanks leave values as they are.")


def _explain(campaign: "Campaign", table: "pl.DataFrame", design: bool, for_training: bool) -> None:
    """Say how the file may be analysed."""
    from askwise.campaign.exports import DESIGN_COLUMNS
    from askwise.data import WEIGHT_COLUMN

    settings = campaign.settings
    if design:
        say(
            f"For estimates, take the rows where {DESIGN_COLUMNS['weight']} is above 0, with that "
            "column as the sampling weight. It is adjusted for non-response."
        )
    elif for_training:
        learned = {settings.target, *campaign.features}
        others = ", ".join(name for name in table.columns if name not in learned)
        say(f"Use {WEIGHT_COLUMN} as the sample weight. Keep these out of the features: {others}.")
        say(
            "A completed record may stand twice: as it was, and as it is. Keep rows with the "
            f"same {settings.group or settings.id_column} in one fold."
        )
        say("These weights serve a model only. For estimates, export with --design.")
    else:
        say(
            "The completed records are no random sample, so a plain analysis of them is biased. "
            "For estimates, add --design. To train in another program, add --for-training."
        )
