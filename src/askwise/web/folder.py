"""The folder that the app works in. No path is ever taken from a request."""

import hashlib
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from werkzeug.datastructures import FileStorage
from werkzeug.security import safe_join

from askwise.errors import AskwiseError

SUFFIX = ".askwise"
_NAME = re.compile(r"\w[\w .()-]{0,59}")


@dataclass
class Folder:
    """The studies in a folder, and the files on their way in and out.

    Attributes:
        root: The folder.
        scratch: A private folder within it for uploads and downloads, removed at the end.
        opened: A campaign in the folder that counts as a study whatever its extension.
    """

    root: Path
    scratch: Path
    opened: Path | None = None
    _files: dict[str, Path] = field(default_factory=dict)

    def studies(self) -> dict[str, Path]:
        """The campaign files by name. A link may lead out of the folder, so it is none."""
        found = {*self.root.glob(f"*{SUFFIX}"), *filter(None, [self.opened])}
        return {p.name: p for p in sorted(found) if p.is_file() and not p.is_symlink()}

    def new_study(self, name: str) -> Path:
        """The path for a study of this name, which must be free."""
        name = name.removesuffix(SUFFIX)
        if not _NAME.fullmatch(name) or safe_join(str(self.root), name) is None:
            raise AskwiseError("Use a name of up to 60 letters, digits, spaces and hyphens.")
        if not self.is_free(name):
            raise AskwiseError(f"There is a study called {name!r} already. Choose another name.")
        return self.root / (name + SUFFIX)

    def is_free(self, name: str) -> bool:
        return (name + SUFFIX).casefold() not in {p.name.casefold() for p in self.root.iterdir()}

    def scratch_file(self, name: str) -> Path:
        """A new path in the scratch folder, with as much of `name` as is safe."""
        name = re.sub(r"[^\w .()-]", "_", re.split(r"[/\\]", name)[-1])[-60:].strip(". ")
        own = tempfile.mkdtemp(dir=self.scratch)
        return Path(safe_join(own, name or "file") or Path(own, f"_{name}"))

    def receive(self, upload: FileStorage) -> str:
        """Keep an upload and return its key, which is the same for the same name and content."""
        path = self.scratch_file(upload.filename or "")
        upload.save(path)
        return self.keep(path)

    def keep(self, path: Path) -> str:
        """Register a scratch file, and return the key by which a form or a link names it."""
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256")
        digest.update(path.name.encode())
        self._files[digest.hexdigest()] = path
        return digest.hexdigest()

    def file(self, key: str) -> Path | None:
        return self._files.get(key)

    def without_scratch(self, message: str) -> str:
        """The message with each uploaded file called by its own name."""
        return re.sub(re.escape(str(self.scratch)) + r"[/\\]\w+[/\\]", "", message)
