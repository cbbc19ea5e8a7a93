import sys

from protest.cli import console

sys.exit(console())
