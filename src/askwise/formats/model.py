"""Model files: a zip of versioned JSON, plain arrays and LightGBM's text. Loading runs no code."""

import json
import os
import zipfile
import zlib
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from lightgbm.basic import LightGBMError

from askwise.data import Codebook, Schema
from askwise.errors import AskwiseError
from askwise.files import replacing
from askwise.formats import columns, correction, gap, learnpp
from askwise.formats.codec import Codec, Converted, NotStorableError
from askwise.models.base import TableModel
from askwise.models.origin import Origin
from askwise.notices import Option

FORMAT = "askwise model"
VERSION = 2
MAX_UNPACKED_BYTES = 2**30

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, LightGBMError, MemoryError, OSError),
    *(ValueError, LookupError, TypeError, AttributeError, RuntimeError),
)
_SECTIONS = (columns, gap, learnpp, correction)
# Only fitting draws from a random generator, so one given as `random_state` opens as None.
_GENERATORS = [
    Converted(cls.__name__, cls, lambda _: {}, lambda _: None)
    for cls in (np.random.Generator, np.random.RandomState)
]
_CODEC = Codec([*_GENERATORS, *(each for section in _SECTIONS for each in section.STORED)])
_FORMAT_1 = {name: step for section in _SECTIONS for name, step in section.FORMAT_1.items()}


def save_model(model: TableModel, path: str | os.PathLike[str]) -> None:
    """Write a fitted askwise model to one file, which holds none of its training rows.

    Args:
        model: A fitted model of askwise's own, with built-in members.
        path: The file. An existing one is replaced only once the new one is whole.

    Example:
        >>> import tempfile
        >>> from askwise import GapClassifier
        >>> model = GapClassifier().fit([[dose] for dose in range(40)], ["no"] * 20 + ["yes"] * 20)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save_model(model, f"{folder}/dose.model")
        ...     load_model(f"{folder}/dose.model").predict([[35]]).tolist()
        ['yes']
    """
    try:
        tree, parts = _CODEC.encode(_without_codebook(model))
    except NotStorableError as error:
        raise AskwiseError(
            f"Only askwise's own models with built-in members can be saved so, and this one is or "
            f"holds a {type(error.args[0]).__name__}. Save it with skops or joblib instead."
        ) from None
    if not hasattr(model, "member_"):
        raise AskwiseError("This model has not been fitted, so there is nothing to save.")
    header = json.dumps({"format": FORMAT, "version": VERSION, "model": tree})
    with replacing(Path(path)) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in [("model.json", header.encode()), *enumerate(parts)]:
            # A ZipInfo has a fixed date, so equal models give equal files.
            archive.writestr(zipfile.ZipInfo(str(name)), content, zipfile.ZIP_DEFLATED, 1)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a model file of this or any earlier release.

    Args:
        path: A file that `save_model` wrote; see there for an example.

    Returns:
        The fitted model.
    """
    if not Path(path).is_file():
        raise AskwiseError(
            f"There is no model file {path}.", Option("To make one", command="train")
        )
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, path)
    except AskwiseError:
        raise
    except _DAMAGE as error:
        raise AskwiseError(
            f"{path} is damaged or is not an askwise model ({error}). Restore it from a copy, or "
            "train it again."
        ) from error


def _without_codebook(model: Any) -> Any:
    """A codebook's labels may name people. The encoder keeps the part that predictions need."""
    if not isinstance(model, TableModel):
        return model
    model = copy(model)
    if model.schema is not None:
        model.schema = replace(Schema.of(model.schema), codebook=Codebook())
    if hasattr(model, "estimator"):
        model.estimator = _without_codebook(model.estimator)
    return model


def _read(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> TableModel:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise AskwiseError(f"{path} unpacks to over 1 GiB, which is more than a model may hold.")
    header = json.loads(archive.read("model.json"))
    if header["format"] != FORMAT:
        raise ValueError("it names another format")
    if header["version"] > VERSION:
        raise AskwiseError(f"{path} was saved by a newer askwise. Upgrade askwise to open it.")
    if header["version"] == 1:
        model = _from_format_1(archive)
    else:
        model = _CODEC.decode(header["model"], lambda number: archive.read(str(number)))
    if not isinstance(model, TableModel):
        raise ValueError("it holds no model")
    # A model with a part missing should fail here, and not at its first use.
    model.predictions(np.full((1, len(model.encoder_.columns)), np.nan))
    return model


def _from_format_1(archive: zipfile.ZipFile) -> Any:
    """The one migration. Each section's `FORMAT_1` has the steps for its own classes."""

    def with_boosters(node: dict[str, Any]) -> dict[str, Any]:
        if node.keys() == {"trees"}:
            return {"object": ["Booster", {"text": {"bytes": node["trees"]}}]}
        return node

    header = json.loads(archive.read("model.json"), object_hook=with_boosters)
    fields = header["model"]["object"][1]
    origin = _CODEC.decode(fields.pop("origin_"), archive.read)
    model = _CODEC.decode(header["model"], archive.read, _FORMAT_1)
    model.origin_ = Origin(**origin)
    return model
