"""The stored names of what describes a table's columns, in model and campaign files alike."""

from askwise.data import Column, Encoder, Layout, Schema, Standardizer
from askwise.formats.codec import Converted, Migration, Stored

STORED: list[Stored | Converted] = [
    Stored("Column", Column, "name kind levels missing decimal date_order lakhs size cased"),
    Stored("Encoder", Encoder, "inputs columns left_out schema"),
    Stored("Layout", Layout, "levels groups"),
    Stored("Schema", Schema, "ignore missing categorical ranges groups decimal date_order keep"),
    Stored("Standardizer", Standardizer, "source level centre scale"),
]
FORMAT_1: Migration = {}
