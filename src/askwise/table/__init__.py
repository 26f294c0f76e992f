"""A frame becomes arrays once: the schema, column kinds, the gap profile and hiding cells."""

from askwise.table.column import Column, numeric_part
from askwise.table.counters import ignoring_counters
from askwise.table.encoder import Dropped, Encoder
from askwise.table.findings import likely_code, usual_span
from askwise.table.folding import folds, group_numbers
from askwise.table.frames import (
    TableKind,
    as_records,
    from_polars,
    is_frame,
    kind_of,
    to_polars,
    to_series,
)
from askwise.table.hiding import hide_cells, random_gaps
from askwise.table.labels import check_classes, class_position, read_labels
from askwise.table.layout import Layout
from askwise.table.names import (
    WEIGHT_COLUMN,
    check_names,
    listed,
    match_names,
    require_names,
    several,
)
from askwise.table.notation import Notation
from askwise.table.parsing import GAP_WORDS, as_text, decimal_mark, fold, unmistakable
from askwise.table.profile import Profile, inspect_table
from askwise.table.schema import Schema
from askwise.table.standardizer import Standardizer

__all__ = [
    "GAP_WORDS",
    "WEIGHT_COLUMN",
    "Column",
    "Dropped",
    "Encoder",
    "Layout",
    "Notation",
    "Profile",
    "Schema",
    "Standardizer",
    "TableKind",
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
    "listed",
    "match_names",
    "numeric_part",
    "random_gaps",
    "read_labels",
    "require_names",
    "several",
    "to_polars",
    "to_series",
    "unmistakable",
    "usual_span",
]
