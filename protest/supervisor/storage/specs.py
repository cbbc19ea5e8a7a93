"""The specification store: scripts and formats that the team shares. No version is ever changed."""

import time
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from protest.supervisor.limits import SPEC_VERSIONS
from protest.supervisor.reach import User
from protest.supervisor.refusals import Conflict, Forbidden, Missing, TooMany
from protest.supervisor.storage.schema import specs

_HEADS = sa.select(specs.c.name, specs.c.version, specs.c.author, specs.c.created)
_COUNT = sa.select(sa.func.count()).select_from(specs)
_LATEST = sa.select(specs.c.name, sa.func.max(specs.c.version)).group_by(specs.c.name)
_FIRSTS = _HEADS.where(specs.c.version == 1).order_by(specs.c.created)


def _family(name: str) -> str:
    """Files with one owner: a new one could join the others' suite, or hide what they import."""
    top, in_folder, _ = name.partition("/")
    stem = top.partition(".")[0]
    return stem if in_folder or name.endswith(".atn") else f"the format {stem}"


class Specs:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def generation(self) -> int:
        """It grows with every change."""
        with self._engine.connect() as connection:
            return connection.scalar(_COUNT) or 0

    def latest(self) -> dict[str, int]:
        with self._engine.connect() as connection:
            return dict(sorted(map(tuple, connection.execute(_LATEST))))

    def history(self, name: str) -> list[Any]:
        """Newest first."""
        query = _HEADS.where(specs.c.name == name).order_by(specs.c.version.desc())
        with self._engine.connect() as connection:
            return list(connection.execute(query))

    def get(self, name: str, version: int | None = None) -> Any:
        query = specs.select().where(specs.c.name == name).order_by(specs.c.version.desc())
        if version is not None:
            query = query.where(specs.c.version == version)
        with self._engine.connect() as connection:
            row = connection.execute(query.limit(1)).first()
        if row is None:
            which = "" if version is None else f"version {version} of "
            raise Missing(f"the store has no {which}{name}")
        return row

    def texts(self, versions: Mapping[str, int]) -> dict[str, str]:
        return {name: self.get(name, version).text.decode() for name, version in versions.items()}

    def version_of(self, name: str, text: str) -> int:
        same = specs.c.name == name, specs.c.text == text.encode()
        with self._engine.connect() as connection:
            return int(connection.scalar(sa.select(sa.func.max(specs.c.version)).where(*same)))

    def require_writable(self, name: str, user: User) -> None:
        """Others run what is stored, with their own allow lists; so not everyone may change it."""
        with self._engine.connect() as connection:
            firsts = connection.execute(_FIRSTS).all()
            first = next((each for each in firsts if _family(each.name) == _family(name)), None)
            if first and first.author != user.name and not user.is_admin:
                raise Forbidden(
                    f"{_family(name)} belongs to {first.author}; store yours under another name"
                )
            if (connection.scalar(_COUNT.where(specs.c.author == user.name)) or 0) >= SPEC_VERSIONS:
                raise TooMany(f"a user may store at most {SPEC_VERSIONS:,} versions")

    def put(self, name: str, text: str, user: User) -> int:
        """The version that now holds this text."""
        history = self.history(name)
        self.require_writable(name, user)
        version: int = history[0].version if history else 0
        if version and self.get(name, version).text == text.encode():
            return version
        row = {"name": name, "version": version + 1, "author": user.name, "created": time.time()}
        try:
            with self._engine.begin() as connection:
                connection.execute(specs.insert(), row | {"text": text.encode()})
        except IntegrityError:
            raise Conflict(f"{name} was changed at the same moment; try again") from None
        return version + 1
