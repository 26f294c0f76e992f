"""The campaign file: one SQLite database, to which each save adds in one transaction."""

import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from polars.exceptions import PolarsError

from askwise.campaign.events import Entry, Forgotten, Started, in_force
from askwise.errors import AskwiseError
from askwise.files import replacing
from askwise.formats import campaign_v1
from askwise.formats.campaign import ERASURE, VERSION, pack, unpack
from askwise.notices import Option

_APPLICATION_ID = int.from_bytes(b"askw")
_TABLES = (
    "CREATE TABLE ledger (entry INTEGER PRIMARY KEY, at TEXT, stamp TEXT, event TEXT, sha256 TEXT)",
    "CREATE TABLE parts (entry INTEGER, part INTEGER, content BLOB)",
    "CREATE TABLE attachments (name TEXT, content TEXT, sha256 TEXT)",
    "CREATE TABLE sizes (entries INTEGER, attachments INTEGER)",
)
_PIECE_BYTES = 2**26  # SQLite holds a gigabyte in one value at most
_WAIT_SECONDS = 30
_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError),
    *(EOFError, zlib.error, PolarsError),
)


class StaleCampaignError(AskwiseError):
    """Someone else has added to the campaign file since it was loaded."""


def read_file(path: str | os.PathLike[str]) -> tuple[list[Entry], dict[str, str]]:
    """The ledger, and the attachments as JSON."""
    with _transaction(path, write=False) as database, blaming(path):
        ledger, attachments = _ledger(database), dict(_attachments(database))
        if database.execute("SELECT attachments FROM sizes").fetchall() != [(len(attachments),)]:
            raise ValueError("part of it is missing")
    return ledger, attachments


@contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Whatever fails in making sense of a file's content shows that it is damaged."""
    try:
        yield
    except MemoryError as error:
        raise AskwiseError(f"{path} does not fit in memory: it is too large or damaged.") from error
    except _DAMAGE as error:
        raise _damaged(path, error) from error


def write_file(
    path: str | os.PathLike[str], ledger: Sequence[Entry], attachments: Mapping[str, str]
) -> None:
    """Write a new file in place of any other, unless that would bring erased records back."""
    erasures: set[str] = set()
    with suppress(AskwiseError), _transaction(path, write=False) as database:
        if database.execute("SELECT 1 FROM ledger WHERE stamp = ?", [ledger[0].stamp]).fetchone():
            erasures = _erasures(database)
    _require_erasures(path, erasures, ledger)
    with replacing(path) as temporary:
        with _connection(temporary, path) as database:
            database.execute("PRAGMA journal_mode = OFF")  # nobody sees it before it is whole
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {VERSION}")
            database.execute("BEGIN")
            for statement in _TABLES:
                database.execute(statement)
            _insert(database, ledger, 0, attachments)
            database.execute("COMMIT")
        # SQLite would play the log of a crash in the old file back into the new one.
        for log in ("journal", "wal"):
            Path(f"{Path(path).resolve()}-{log}").unlink(missing_ok=True)


def extend_file(
    path: str | os.PathLike[str], ledger: Sequence[Entry], attachments: Mapping[str, str]
) -> None:
    """Add to a file the entries that it lacks, provided that it holds no others.

    After an erasure, and for a file of an older format, the whole ledger is written anew.
    """
    erasures = {entry.stamp for entry in ledger if isinstance(entry.event, Forgotten)}
    if erasures:
        _clear_free_pages(path, erasures)
    with _transaction(path, write=True) as database:
        theirs, ours = _stamps(database, path), [entry.stamp for entry in ledger]
        if theirs[:1] != ours[:1]:
            raise AskwiseError(
                f"{path} holds another campaign. Give another name.",
                Option("To replace it", "overwrite", True),
            )
        _require_erasures(path, _erasures(database), ledger)
        only_attaching = bool(attachments) and theirs[: len(ours)] == ours
        if ours[: len(theirs)] != theirs and not only_attaching:
            raise _stale(f"Someone else has changed {path}")
        saved, erasing = len(theirs), bool(erasures.difference(theirs))
        if erasing:
            database.execute("DELETE FROM attachments")
        if erasing or (len(ours) > saved and _version(database) < VERSION):
            database.execute("DELETE FROM ledger")
            database.execute("DELETE FROM parts")
            database.execute(f"PRAGMA user_version = {VERSION}")
            saved = 0
        if len(ours) > saved or attachments:
            _insert(database, ledger, saved, attachments)


def _clear_free_pages(path: str | os.PathLike[str], erasures: set[str]) -> None:
    """Before an erasure, remove what earlier versions and other programs left in unused pages."""
    with _transaction(path, write=False) as database:
        if erasures <= _erasures(database):
            return
    with _connection(Path(path), path) as database:
        database.execute("PRAGMA temp_store = MEMORY")  # no copy in the temporary folder
        database.execute("VACUUM")


def _erasures(database: sqlite3.Connection) -> set[str]:
    """The stamps of the file's `Forgotten` events."""
    found = "SELECT stamp FROM ledger WHERE substr(event, 1, ?) = ?"
    return {stamp for (stamp,) in database.execute(found, (len(ERASURE), ERASURE))}


def _require_erasures(path: object, erasures: set[str], ledger: Sequence[Entry]) -> None:
    if erasures.difference(entry.stamp for entry in ledger):
        raise _stale(f"Someone else has erased records from {path}")


def _stamps(database: sqlite3.Connection, path: str | os.PathLike[str]) -> list[str]:
    if _version(database) < VERSION:  # the migration decides which entries count
        with blaming(path):
            return [entry.stamp for entry in _ledger(database)]
    return [stamp for (stamp,) in database.execute("SELECT stamp FROM ledger ORDER BY entry")]


def _insert(
    database: sqlite3.Connection,
    ledger: Sequence[Entry],
    saved: int,
    attachments: Mapping[str, str],
) -> None:
    for number, entry in enumerate(ledger[saved:], start=saved):
        text, parts = pack(entry.event)
        row = (number, entry.at, entry.stamp, text)
        database.execute("INSERT INTO ledger VALUES (?, ?, ?, ?, ?)", (*row, _digest(row, parts)))
        pieces = (
            (number, part, memoryview(content)[start : start + _PIECE_BYTES])
            for part, content in enumerate(parts)
            for start in range(0, len(content), _PIECE_BYTES)
        )
        database.executemany("INSERT INTO parts VALUES (?, ?, ?)", pieces)
    for name, content in attachments.items():
        database.execute("DELETE FROM attachments WHERE name = ?", (name,))
        digest = _digest((name, content), [])
        database.execute("INSERT INTO attachments VALUES (?, ?, ?)", (name, content, digest))
    database.execute("DELETE FROM sizes")
    database.execute(
        "INSERT INTO sizes SELECT count(*), (SELECT count(*) FROM attachments) FROM ledger"
    )


def _ledger(database: sqlite3.Connection) -> list[Entry]:
    rows = list(_rows(database))
    if database.execute("SELECT entries FROM sizes").fetchall() != [(len(rows),)]:
        raise ValueError("part of it is missing")
    old = _version(database) < VERSION
    read = campaign_v1.unpack if old else unpack
    ledger = [Entry(read(text, parts), at, stamp) for at, stamp, text, parts in rows]
    if old:
        return campaign_v1.migrate(ledger, start_text=rows[0][2])
    if not isinstance(in_force(ledger)[0].event, Started):
        raise ValueError("its ledger has no start")
    return ledger


def _rows(database: sqlite3.Connection) -> Iterator[tuple[str, str, str, list[bytes]]]:
    """Each entry's time, stamp, JSON and parts."""
    parts: dict[int, list[bytes]] = {}
    pieces = database.execute("SELECT entry, part, content FROM parts ORDER BY rowid")
    for (number, _), group in groupby(pieces, key=lambda piece: piece[:2]):
        parts.setdefault(number, []).append(b"".join(piece[2] for piece in group))
    rows = database.execute("SELECT at, stamp, event, sha256 FROM ledger ORDER BY entry")
    for number, (at, stamp, text, digest) in enumerate(rows):
        own = parts.get(number, [])
        if digest != _digest((number, at, stamp, text), own):
            raise ValueError(f"entry {number} of its ledger fails its checksum")
        yield at, stamp, text, own


def _attachments(database: sqlite3.Connection) -> Iterator[tuple[str, str]]:
    for name, content, digest in database.execute("SELECT * FROM attachments"):
        if digest != _digest((name, content), []):
            raise ValueError("an attachment fails its checksum")
        yield name, content


def _digest(row: tuple[Any, ...], parts: Sequence[bytes]) -> str:
    digest = hashlib.sha256(json.dumps([*row, [len(part) for part in parts]]).encode())
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


@contextmanager
def _transaction(path: str | os.PathLike[str], write: bool) -> Iterator[sqlite3.Connection]:
    if not Path(path).is_file():
        raise AskwiseError(
            f"There is no campaign file {path}.", Option("To make one", command="start")
        )
    with _connection(Path(path), path) as database:
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        _check_format(database, path)
        yield database
        database.execute("COMMIT")


@contextmanager
def _connection(file: Path, name: object) -> Iterator[sqlite3.Connection]:
    """Even a reader opens it for writing if it may, so that it can roll back after a crash."""
    try:
        # By its path, since SQLite refuses the URI of a network drive.
        database = sqlite3.connect(file.absolute(), timeout=_WAIT_SECONDS, isolation_level=None)
        with closing(database):  # which rolls back whatever was not committed
            # By default a power cut can undo a commit, and with it a plan whose sheet is out.
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute("PRAGMA fullfsync = ON")  # macOS's plain fsync skips the disk's cache
            database.execute("PRAGMA secure_delete = ON")  # overwrite what is deleted
            yield database
    except (sqlite3.Error, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").split("_")[0]
        if code == "NOTADB":
            raise _foreign(name) from error
        if code in ("BUSY", "LOCKED"):
            raise AskwiseError(f"Another program is using {name}. Try again later.") from error
        if code in ("FULL", "IOERR", "READONLY", "CANTOPEN", "PERM"):
            raise AskwiseError(
                f"Cannot use {name}: {error}. It is as it was. Check the free space, and that you "
                "may write to the file and to its folder."
            ) from error
        raise _damaged(name, error) from error


def _check_format(database: sqlite3.Connection, path: object) -> None:
    if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
        raise _foreign(path)
    if (version := _version(database)) > VERSION:
        raise AskwiseError(
            f"{path} has format {version}, and this askwise reads up to {VERSION}. It was "
            "saved by a newer askwise: upgrade to open it."
        )
    # Views and triggers could make a query run for ever, so nothing but our tables may be there.
    # A database browser may have added SQLite's own statistics.
    found = "SELECT sql FROM sqlite_master WHERE sql NOT GLOB 'CREATE TABLE sqlite_stat*'"
    if {sql for (sql,) in database.execute(found)} != set(_TABLES):
        raise _damaged(path, "its tables are not askwise's")


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _stale(what: str) -> StaleCampaignError:
    return StaleCampaignError(
        f"{what} since it was loaded, so nothing was saved. Load it again, and repeat what you "
        "did.",
        code="stale-campaign",
    )


def _foreign(path: object) -> AskwiseError:
    return AskwiseError(f"{path} is not an askwise campaign. Give a campaign's .askwise file.")


def _damaged(path: object, why: object) -> AskwiseError:
    return AskwiseError(f"{path} is damaged ({why}). Restore it from a copy.")
