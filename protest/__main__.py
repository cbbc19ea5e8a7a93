import sys

from protest.cli import main

sys.exit(main())
