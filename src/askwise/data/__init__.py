"""A frame becomes arrays once: the schema, column kinds, the gap profile and hiding cells."""

from askwise.data.codebook import Codebook, Variable
from askwise.data.column import Column, numeric_part
from askwise.data.counters import ignoring_counters
from askwise.data.encoder import Dropped, Encoder
from askwise.data.findings import likely_code, usual_span
from askwise.data.folding import folds, group_numbers
from askwise.data.frames import (
    TableKind,
    as_records,
    from_polars,
    is_frame,
    kind_of,
    to_polars,
    to_series,
)
from askwise.data.hiding import hide_cells, random_gaps
from askwise.data.labels import check_classes, class_position, read_labels
from askwise.data.layout import Layout
from askwise.data.names import WEIGHT_COLUMN, check_names, match_names, require_names, several
from askwise.data.notation import Notation
from askwise.data.parsing import GAP_WORDS, as_text, decimal_mark, fold, unmistakable
from askwise.data.profile import Profile, inspect_table
from askwise.data.schema import Schema
from askwise.data.standardizer import Standardizer
from askwise.data.table import Table
from askwise.data.target import Target, Task, read_target

__all__ = [
    "GAP_WORDS",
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
    "check_classes",
    "check_names",
    "class_position",
    "decimal_mark",
    "fold",
    "folds",
    "from_polars",
    "group_numbers",
    "hide_cells",
    "ignoring_counters",
    "inspect_table",
    "is_frame",
    "kind_of",
    "likely_code",
    "match_names",
    "numeric_part",
    "random_gaps",
    "read_labels",
    "read_target",
    "require_names",
    "several",
    "to_polars",
    "to_series",
    "unmistakable",
    "usual_span",
]
