"""The stored names of what describes a table's columns, in model and campaign files alike."""

from askwise.data import Codebook, Column, Encoder, Layout, Schema, Standardizer, Target, Variable
from askwise.formats.codec import Converted, Migration, Stored

STORED: list[Stored | Converted] = [
    Stored("Codebook", Codebook, "variables id_column redcap event"),
    Stored(
        "Column",
        Column,
        "name kind levels missing decimal date_order lakhs size cased sign unit labels "
        "missing_ranges last_year pooled",
    ),
    Stored("Encoder", Encoder, "inputs columns left_out schema"),
    Stored("Layout", Layout, "levels groups"),
    Stored(
        "Schema",
        Schema,
        "ignore missing categorical ranges groups decimal date_order keep codebook comma_locale",
    ),
    Stored("Standardizer", Standardizer, "source level centre scale"),
    Stored("Target", Target, "task classes edges"),
    Stored(
        "Variable",
        Variable,
        "label unit kind choices missing missing_ranges decimal low high role form checkbox "
        "logic computed validation",
    ),
]
FORMAT_1: Migration = {}
