"""A process's working folders. Those that a killed process left are cleared by the next."""

import fcntl
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from protest.supervisor.submissions import STORE

_PREFIX = "protest-worker-"


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


class Scratch:
    """It is named after `owner`, this process's id in the database, and locked while that lives."""

    def __init__(self, parent: Path) -> None:
        self.owner = uuid.uuid4().hex
        self.path = parent.resolve() / f"{_PREFIX}{self.owner}"
        # It gets its name only once it is locked, or another process could take it for dead.
        fresh = Path(tempfile.mkdtemp(dir=parent))
        fcntl.flock(os.open(fresh, os.O_RDONLY), fcntl.LOCK_EX)
        fresh.rename(self.path)

    def clear_dead(self) -> list[str]:
        """Remove the folders of dead processes, and return their owners."""
        owners = []
        for folder in self.path.parent.glob(f"{_PREFIX}*"):
            with suppress(OSError):  # it is locked, gone, or another user's
                descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW | os.O_DIRECTORY)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if os.fstat(descriptor).st_uid == os.getuid():
                        owners.append(folder.name.removeprefix(_PREFIX))
                        shutil.rmtree(folder)
                finally:
                    os.close(descriptor)
        return owners

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.path, ignore_cleanup_errors=True) as name:
            yield Path(name)

    @contextmanager
    def shipped(self, files: Mapping[str, str], store: Mapping[str, str] | Path) -> Iterator[Path]:
        """A child's working folder. The store is linked, so no walk of the folder enters it."""
        with self.folder() as parent:
            # No import can spell this name, so none is looked for in the folder above.
            folder = parent / "shipped-files"
            write_files(folder, files)
            if not isinstance(store, Path):
                write_files(parent / "stored-files", store)
                store = parent / "stored-files"
            (folder / STORE).symlink_to(store)
            yield folder

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
