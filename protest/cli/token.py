import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from protest.cli import daemon_options
from protest.model.errors import UsageError

if TYPE_CHECKING:
    from protest.supervisor.client.tokens import Tokens

EXAMPLES = """\
examples:
  protest token add ci --allow 10.1.4.0/24 --data /var/lib/protest
  protest token list --data /var/lib/protest
  protest token revoke ci --server https://protest.example.org --token ADMIN-TOKEN

A new token is printed once; only its hash is stored. Revoking one cancels its runs and schedules.
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["add", "list", "revoke"])
    parser.add_argument("name", nargs="?", metavar="NAME", help="the user")
    daemon_options.add_allow(parser, "narrows the daemon's allow list for this token")
    parser.add_argument("--data", type=Path, metavar="DIR", help="the daemon's (PROTEST_DATA)")
    daemon_options.add_database(parser, "or its database")
    daemon_options.add_connection(parser)


def _tokens(arguments: argparse.Namespace) -> "Tokens":
    data = arguments.data or os.environ.get("PROTEST_DATA")
    if not arguments.server and (data or arguments.database):
        from protest.supervisor.storage.store import Store, url_in

        folder = Path(data or "")
        # Users may be added before the first start, but a mistyped folder gets no database.
        is_new = arguments.action == "add" and folder.is_dir() and not any(folder.iterdir())
        return Store(arguments.database or url_in(folder, must_exist=not is_new)).users
    if not (arguments.server or os.environ.get("PROTEST_SERVER")):
        raise UsageError("name the daemon with --data DIR, --database URL or --server URL")
    from protest.supervisor.client.tokens import RemoteTokens

    return RemoteTokens(daemon_options.connection(arguments))


def execute(arguments: argparse.Namespace) -> int:
    from protest.model.text import printable

    action, name = arguments.action, arguments.name
    if (action == "list") != (name is None) or (arguments.allow and action != "add"):
        raise UsageError(
            "write one of: token add NAME [--allow CIDR], token list, token revoke NAME"
        )
    tokens = _tokens(arguments)
    if action == "add":
        print(tokens.add(name, arguments.allow))
    elif action == "revoke":
        tokens.revoke(name)
        print(f"revoked the token of {name}")
    else:
        for each in tokens.listing():
            allowed = ", ".join(each["allow"]) or "all that the daemon allows"
            state = f"revoked {each['revoked'][:10]}" if each["revoked"] else allowed
            print(printable(f"{each['name']:20} added {each['created'][:10]}  {state}"))
    return 0
