"""Model files: a zip of versioned JSON, plain arrays and LightGBM's text. Loading runs no code."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from lightgbm import Booster
from lightgbm.basic import LightGBMError

from askwise.data import Column, Encoder, Layout, Schema, Standardizer
from askwise.errors import AskwiseError
from askwise.files import replacing
from askwise.models.base import TableClassifier
from askwise.models.summary import ValueSummary

FORMAT = "askwise model"
VERSION = 1
MAX_UNPACKED_BYTES = 2**30

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, LightGBMError, MemoryError, OSError),
    *(ValueError, LookupError, TypeError, AttributeError, RuntimeError),
)
_classes: dict[str, type] = {
    cls.__name__: cls for cls in (Column, Encoder, Layout, Schema, Standardizer, ValueSummary)
}
Class = TypeVar("Class", bound=type)


def storable(cls: Class) -> Class:
    """Let a class into model files. Its name and public attributes become part of the format."""
    _classes[cls.__name__] = cls
    return cls


def save_model(model: TableClassifier, path: str | os.PathLike[str]) -> None:
    """Write a fitted askwise model to one file, which holds none of its training rows."""
    parts: dict[str, bytes] = {}
    tree = _pack(model, parts)
    if not hasattr(model, "member_"):
        raise AskwiseError("This model has not been fitted; call fit before saving it.")
    header = json.dumps({"format": FORMAT, "version": VERSION, "model": tree})
    with replacing(Path(path)) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, content in {"model.json": header.encode(), **parts}.items():
            # A ZipInfo has a fixed date, so equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def load_model(path: str | os.PathLike[str]) -> TableClassifier:
    """Read a file that `save_model` wrote."""
    if not Path(path).is_file():
        raise AskwiseError(f"There is no model file {path}. `askwise train` makes one.")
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


def _read(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> TableClassifier:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise AskwiseError(f"{path} unpacks to over 1 GiB, which is more than a model may hold.")
    header = json.loads(archive.read("model.json"))
    if header["format"] != FORMAT:
        raise ValueError("it names another format")
    if header["version"] > VERSION:
        raise AskwiseError(f"{path} was saved by a newer askwise. Upgrade askwise to open it.")
    model = _unpack(header["model"], archive)
    if not isinstance(model, TableClassifier):
        raise ValueError("it holds no classifier")
    # A model with a part missing should fail here, and not at its first use.
    model.probabilities(np.full((1, len(model.encoder_.columns)), np.nan))
    return model


def _pack(value: Any, parts: dict[str, bytes]) -> Any:
    """The value as JSON, with its arrays and trees moved into `parts`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # only fitting draws from it
    if isinstance(value, list):
        return [_pack(item, parts) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _pack(list(value), parts)}
    if isinstance(value, Mapping):
        return {"dict": [_pack([key, item], parts) for key, item in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _pack(value.tolist(), parts)}
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        parts[name := f"{len(parts)}.npy"] = buffer.getvalue()
        return {"array": name}
    if isinstance(value, Booster):
        parts[name := f"{len(parts)}.txt"] = value.model_to_string().encode()
        return {"trees": name}
    if _classes.get(type(value).__name__) is not type(value):
        raise AskwiseError(
            f"save_model takes askwise's own models with built-in members, and this one is or "
            f"holds a {type(value).__name__}. Save it with skops or joblib instead."
        )
    fields = {name: _pack(item, parts) for name, item in vars(value).items() if name[0] != "_"}
    return {"object": [type(value).__name__, fields]}


def _unpack(node: Any, archive: zipfile.ZipFile) -> Any:
    match node:
        case list():
            return [_unpack(item, archive) for item in node]
        case {"tuple": items}:
            return tuple(_unpack(items, archive))
        case {"dict": pairs}:
            return dict(_unpack(pairs, archive))
        case {"objects": items}:
            return np.array(_unpack(items, archive), dtype=object)
        case {"array": name}:
            return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        case {"trees": name}:
            return Booster(model_str=archive.read(name).decode())
        case {"object": [name, fields]}:
            instance: object = object.__new__(_classes[name])
            vars(instance).update({key: _unpack(item, archive) for key, item in fields.items()})
            return instance
    return node
