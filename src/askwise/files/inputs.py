"""The former home of `as_table`, for the modules that have yet to move."""

from typing import Any

from askwise.files.located import Located
from askwise.files.reading import as_table
from askwise.files.reading import is_file as is_file
from askwise.files.reading import is_index as is_index


def located(*args: Any, **kwargs: Any) -> Located:
    return Located(**vars(as_table(*args, **kwargs)))
