"""askwise export"""

from pathlib import Path

from askwise.cli.options import Force, Json, Output
from askwise.cli.output import say, say_json, say_next
from askwise.errors import AskwiseError


def export(
    study: Path,
    /,
    *,
    output: Output,
    for_training: bool = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write the table with every answer filled in, and a weight for each row.

    Args:
        study: The campaign file.
        output: A .csv, .tsv, .csv.gz, .tsv.gz, .xlsx, .parquet or .arff file, or - to print CSV.
        for_training: Write the table before any purchase, and below it a fair sample of the
            completed records. That is the safer one to train on in another program.
    """
    from askwise.campaign import Campaign
    from askwise.data import WEIGHT_COLUMN
    from askwise.files import check_output, write_table

    printing = str(output) == "-"
    if printing and json:
        raise AskwiseError("-o - and --json would both print. Leave one of them out.")
    check_output(output, force=force, inputs=[study], table=True)
    campaign = Campaign.load(study)
    table = campaign.export(kind="polars", for_training=for_training)
    write_table(table, output, campaign.csv_style)
    if json:
        say_json({"output": output, "rows": table.height, "columns": table.columns})
    elif not printing:
        learnt = {campaign.settings.target, *campaign.evidence().encoder.names}
        others = ", ".join(name for name in table.columns if name not in learnt)
        say(f"Wrote {table.height:,} {'rows' if for_training else 'records'} to {output}.")
        say(
            f"If you train on it elsewhere, use {WEIGHT_COLUMN} as the sample weight. It corrects "
            "for how the records to complete were picked."
        )
        say(f"Keep these out of the features: {others}.")
        if for_training:
            say(
                "A completed record may stand twice: as it was, and as it is. Keep rows with the "
                f"same {campaign.settings.id_column} in one fold."
            )
        say_next("train", study, "-o", study.with_suffix(".model"))
