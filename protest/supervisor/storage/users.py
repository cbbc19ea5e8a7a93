"""Users, their tokens and their browser sessions. Of each secret only a hash is kept.

A user is a name: a new token under the same name sees the same runs.
"""

import hashlib
import secrets
import time
from typing import Any

import sqlalchemy as sa

from protest.supervisor.reach import Reach, User
from protest.supervisor.refusals import Conflict, Missing
from protest.supervisor.storage.runs import cancelling
from protest.supervisor.storage.schema import runs, sessions, settings, tokens
from protest.supervisor.submissions import require_word
from protest.supervisor.times import iso

SESSION_SECONDS = 14 * 86400
_VALID = sa.select(tokens.c.name, tokens.c.allow, tokens.c.digest).where(tokens.c.revoked.is_(None))
_BY_DIGEST = _VALID.where(tokens.c.digest == sa.bindparam("digest"))
_BY_NAME = _VALID.where(tokens.c.name == sa.bindparam("name"))
_ALLOW_LIST = sa.select(settings.c.value).where(settings.c.name == "allow")


def new_token() -> str:
    # The prefix keeps it from starting with a dash, which a command would take for an option.
    return f"protest_{secrets.token_urlsafe(32)}"


def _digest(secret: str) -> str:
    # Secrets are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Users:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def _one(self, query: sa.Executable, **values: str) -> User | None:
        with self._engine.connect() as connection:
            row = connection.execute(query, values).first()
        return User(*row) if row else None

    def by_token(self, token: str) -> User | None:
        return self._one(_BY_DIGEST, digest=_digest(token))

    def by_name(self, name: str) -> User | None:
        return self._one(_BY_NAME, name=name)

    def by_session(self, secret: str) -> User | None:
        current = sessions.c.digest == _digest(secret), sessions.c.expires > time.time()
        return self._one(_VALID.join(sessions).where(*current))

    def add(self, name: str, allow: list[str]) -> str:
        require_word("user", name)
        if self.by_name(name):
            raise Conflict(f"{name} has a token already; revoke it to get a new one")
        self.register(name, allow, token := new_token())
        return token

    def register(self, name: str, allow: list[str], token: str) -> None:
        row = {"digest": _digest(token), "name": name, "allow": allow, "created": time.time()}
        with self._engine.begin() as connection:
            connection.execute(tokens.insert(), row)

    def revoke(self, name: str) -> None:
        """What the user had started or scheduled stops too."""
        require_word("user", name)
        valid = tokens.update().where(tokens.c.name == name, tokens.c.revoked.is_(None))
        with self._engine.begin() as connection:
            if not connection.execute(valid.values(revoked=time.time())).rowcount:
                raise Missing(f"{name} has no token to revoke")
            connection.execute(cancelling(runs.c.owner == name))

    def listing(self) -> list[dict[str, Any]]:
        with self._engine.connect() as connection:
            rows = connection.execute(tokens.select().order_by(tokens.c.created)).all()
        return [
            {"name": r.name, "allow": r.allow, "created": iso(r.created), "revoked": iso(r.revoked)}
            for r in rows
        ]

    def open_session(self, user: User) -> str:
        secret, now = secrets.token_urlsafe(32), time.time()
        row = {"digest": _digest(secret), "token": user.digest, "expires": now + SESSION_SECONDS}
        with self._engine.begin() as connection:
            connection.execute(sessions.delete().where(sessions.c.expires < now))
            connection.execute(sessions.insert(), row)
        return secret

    def close_session(self, secret: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(sessions.delete().where(sessions.c.digest == _digest(secret)))

    def set_allow_list(self, networks: list[str]) -> None:
        """The server's `--allow`. Workers read it here as each run starts."""
        with self._engine.begin() as connection:
            connection.execute(settings.delete().where(settings.c.name == "allow"))
            connection.execute(settings.insert(), {"name": "allow", "value": networks})

    def reach_of(self, user: User) -> Reach:
        with self._engine.connect() as connection:
            daemon = connection.scalar(_ALLOW_LIST) or []
        return Reach.of(daemon, user.allow, is_admin=user.is_admin)
