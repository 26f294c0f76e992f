"""What differs between the CSV files of one country and another."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CsvStyle:
    """How a CSV file separates its cells, and marks the decimals of those that are not text."""

    separator: str = ","
    decimal: str = "."


COMMAS = CsvStyle()
