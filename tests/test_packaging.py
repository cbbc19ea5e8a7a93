"""Installed outside the checkout, the command runs a bundled suite against a real server."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT, real_server

UV = [sys.executable, "-m", "uv", "--quiet"]


def wheel():
    subprocess.run([*UV, "build", "--wheel", "--out-dir", "dist", ROOT], check=True)
    (built,) = Path("dist").glob("*.whl")
    names = zipfile.ZipFile(built).namelist()
    assert {"protest/bundled/formats/tftp.yaml", "protest/py.typed"} <= set(names)
    return built


def git_url():
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_main_job(source):
    subprocess.run([*UV, "venv", "--python", sys.executable, "fresh"], check=True)
    subprocess.run([*UV, "pip", "install", "--python", "fresh", source()], check=True)
    with real_server("tftpd-hpa") as address:
        run = ["fresh/bin/protest", "run", "tftp.server", "--target", address, "-k", "read_blksize"]
        done = subprocess.run(run, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert subprocess.run(["fresh/bin/protest", "new", "sensor"]).returncode == 0
