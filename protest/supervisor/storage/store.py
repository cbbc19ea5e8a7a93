"""The database, by what it holds."""

from pathlib import Path

import sqlalchemy as sa

from protest.model.errors import UsageError
from protest.supervisor.storage.database import open_database
from protest.supervisor.storage.folders import Folders
from protest.supervisor.storage.runs import Runs
from protest.supervisor.storage.specs import Specs
from protest.supervisor.storage.users import Users
from protest.supervisor.storage.workers import Workers

SQLITE_FILE = "protest.sqlite"
URL_FILE = "database.url"
"""In a data folder whose database lies elsewhere."""


class Store:
    def __init__(self, url: str) -> None:
        self.engine = open_database(url)
        self.url = self.engine.url.render_as_string(hide_password=False)
        self.users = Users(self.engine)
        self.specs = Specs(self.engine)
        self.runs = Runs(self.engine)
        self.folders = Folders(self.engine)
        self.workers = Workers(self.engine)


def url_in(data: Path, *, must_exist: bool = False) -> str:
    if (data / URL_FILE).is_file():
        return (data / URL_FILE).read_text(encoding="utf-8").strip()
    if must_exist and not (data / SQLITE_FILE).is_file():
        raise UsageError(f"{data} holds no daemon's data; `protest serve --data {data}` makes it")
    return sa.URL.create("sqlite", database=str(data.resolve() / SQLITE_FILE)).render_as_string()
