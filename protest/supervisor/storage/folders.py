"""Run folders, kept in the database because workers share no disk with the server."""

import zlib
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from protest.supervisor.storage.schema import files

_PART_BYTES = 4 << 20
_PART = sa.select(files.c.deflated).where(
    *(files.c[name] == sa.bindparam(name) for name in ("run", "name", "part"))
)


def packed(folder: Path) -> list[dict[str, Any]]:
    """Rows for `files`, without their run."""
    rows = []
    for path in filter(Path.is_file, folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        with path.open("rb") as file:
            for part in range(max(1, -(-path.stat().st_size // _PART_BYTES))):
                deflated = zlib.compress(file.read(_PART_BYTES), level=1)
                rows.append({"name": name, "part": part, "deflated": deflated})
    return rows


class Folders:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def names(self, run: str) -> list[str]:
        query = sa.select(files.c.name).where(files.c.run == run, files.c.part == 0)
        with self._engine.connect() as connection:
            return sorted(connection.scalars(query))

    def parts(self, run: str, name: str) -> Iterator[bytes]:
        """No connection is held between parts, so a slow reader costs nothing."""
        for part in count():
            with self._engine.connect() as connection:
                deflated = connection.scalar(_PART, {"run": run, "name": name, "part": part})
            data = zlib.decompress(deflated) if deflated else b""
            yield data
            if len(data) < _PART_BYTES:
                return

    def read(self, run: str, name: str) -> bytes:
        """Empty if there is no such file."""
        return b"".join(self.parts(run, name))

    def unpack(self, run: str, folder: Path) -> None:
        for name in self.names(run):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("wb") as file:
                file.writelines(self.parts(run, name))
