"""Tables and what describes them: codebook, schema, target, encoder and profile."""

from askwise.data.codebook import Codebook, Variable
from askwise.data.codes import likely_codes, usual_span
from askwise.data.column import Column
from askwise.data.describing import describe_table
from askwise.data.encoder import FEWEST_RECORDS, Dropped, Encoder
from askwise.data.frames import (
    TableKind,
    as_records,
    from_polars,
    is_frame,
    kind_of,
    to_polars,
    to_series,
)
from askwise.data.kinds import spellings
from askwise.data.matrix import Layout, Standardizer, folds, group_numbers, hide_cells, random_gaps
from askwise.data.names import (
    OWN_PREFIX,
    WEIGHT_COLUMN,
    check_names,
    match_names,
    require_names,
    several,
)
from askwise.data.notation import Notation
from askwise.data.parsing import GAP_WORDS, as_text, at_limit, fold
from askwise.data.profile import Profile, inspect_table, table_findings
from askwise.data.schema import Schema
from askwise.data.screening import screen_table
from askwise.data.table import Table
from askwise.data.target import Target, Task, class_position, read_labels, read_target

__all__ = [
    "FEWEST_RECORDS",
    "GAP_WORDS",
    "OWN_PREFIX",
    "WEIGHT_COLUMN",
    "Codebook",
    "Column",
    "Dropped",
    "Encoder",
    "Layout",
    "Notation",
    "Profile",
    "Schema",
    "Standardizer",
    "Table",
    "TableKind",
    "Target",
    "Task",
    "Variable",
    "as_records",
    "as_text",
    "at_limit",
    "check_names",
    "class_position",
    "describe_table",
    "fold",
    "folds",
    "from_polars",
    "group_numbers",
    "hide_cells",
    "inspect_table",
    "is_frame",
    "kind_of",
    "likely_codes",
    "match_names",
    "random_gaps",
    "read_labels",
    "read_target",
    "require_names",
    "screen_table",
    "several",
    "spellings",
    "table_findings",
    "to_polars",
    "to_series",
    "usual_span",
]
