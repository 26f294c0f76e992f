"""A file is written whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from askwise.errors import AskwiseError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty temporary file that takes `path`'s place if the block ends well.

    After an error or an interrupt `path` is as it was. SIGKILL can leave the temporary file
    behind, under a hidden name that ends in `.partial`.
    """
    check_place(path)
    target = Path(path).resolve()
    temporary = target.with_name(f".askwise-{uuid.uuid4().hex[:12]}.partial")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():  # a private file stays private, also while it is being written
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        try:
            temporary.replace(target)
        except PermissionError as error:  # Windows does not replace a file that is open
            raise _in_use(path) from error
    except OSError as error:
        raise AskwiseError(
            f"Cannot write {path}: {error.strerror or error}.", code="unwritable"
        ) from error
    finally:
        temporary.unlink(missing_ok=True)


def check_place(path: str | os.PathLike[str]) -> None:
    """Refuse a path at which no file can be put."""
    target = Path(path)
    if not target.parent.is_dir():
        raise AskwiseError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise AskwiseError(f"Cannot write {path}: it is not a file. Give a file's name.")


def check_not_in_use(path: str | os.PathLike[str]) -> None:
    """Refuse a file that another program has locked, as Excel does on Windows."""
    try:
        if os.access(path, os.W_OK):
            Path(path).open("r+b").close()
    except PermissionError as error:
        raise _in_use(path) from error


def _in_use(path: str | os.PathLike[str]) -> AskwiseError:
    return AskwiseError(
        f"Cannot replace {path}: it is read-only, or open in a program such as Excel. Close it and "
        "try again.",
        code="file-in-use",
    )
