"""What a run may use of the machine that it runs on."""

from protest.library import Finder
from protest.model.limits import TRACE_BYTES
from protest.runner.options import RunOptions
from protest.transport import LiveMedium


class Premises:
    """These allow everything. The daemon, which runs other people's scripts, has narrower ones."""

    trace_limit = TRACE_BYTES

    def finder(self, options: RunOptions) -> Finder:
        return Finder(options.paths)

    def live_medium(self) -> LiveMedium:
        return LiveMedium()

    def permit_file(self, bytes_written: int) -> None:
        """Asked before a script reads or writes a file. Raises EvaluationError to refuse."""
