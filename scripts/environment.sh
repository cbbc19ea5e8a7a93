# Sourced by the other scripts: `use_environment DIR [EXTRAS]` makes a virtual environment in the
# checkout on first use, and again when pyproject.toml has changed. PYTHON picks the interpreter.
root=$(cd "$(dirname "$(readlink -f "$0")")/.." && pwd)

use_environment() {
    environment=$root/$1
    cmp -s "$root/pyproject.toml" "$environment/installed.toml" && return
    python=${PYTHON:-python3}
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "protest needs Python 3.11 or later; set PYTHON to one" >&2
        exit 2
    fi
    echo "setting up $environment" >&2
    if [ ! -x "$environment/bin/pip" ] && ! "$python" -m venv "$environment" >&2; then
        echo "cannot make a virtual environment; on Debian, install python3-venv" >&2
        exit 2
    fi
    "$environment/bin/pip" install --quiet --disable-pip-version-check --editable "$root${2:-}" >&2 || exit 2
    # Start-up stays quick even where Python is told not to write bytecode itself.
    "$environment/bin/python" -m compileall -q "$root/protest" >&2
    cp "$root/pyproject.toml" "$environment/installed.toml"
}
