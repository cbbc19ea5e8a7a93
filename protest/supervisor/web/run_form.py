"""The form that starts a run: from a submission to its fields, and back."""

import re
import shlex
from typing import Any

from msgspec import Struct

from protest.model.durations import parse_duration
from protest.supervisor.refusals import Invalid
from protest.supervisor.submissions import Submission, submission_from

_MODES = ("target", "listen", "against")


class RunForm(Struct):
    """Each field as it is typed."""

    tests: str = ""
    script: str = ""
    script_name: str = "my.atn"
    format: str = ""
    format_name: str = ""
    mode: str = "target"
    address: str = ""
    label: str = ""
    params: str = ""
    include: str = ""
    timeout: str = ""
    disruptive: str = ""
    site: str = ""
    when: str = "now"
    at: str = ""
    nightly: str = "02:00"
    cron: str = ""
    timezone: str = ""
    like: str = ""
    """An earlier run, which gives the files and options that the form has no field for."""

    @classmethod
    def showing(cls, id: str, submission: Submission) -> "RunForm":
        options, files = submission.options, submission.files
        mode = next(mode for mode in _MODES if getattr(options, mode) is not None)
        script = next((name for name in files if name.endswith(".atn")), "my.atn")
        format = next((name for name in files if not name.endswith(".atn")), "")
        return cls(
            tests=shlex.join(options.tests),
            script=files.get(script, ""),
            script_name=script,
            format=files.get(format, ""),
            format_name=format,
            mode=mode,
            address=getattr(options, mode),
            label=submission.label,
            params="\n".join(f"{name}={text}" for name, text in options.params.items()),
            include=shlex.join(options.include),
            timeout=f"{options.timeout:g}s",
            disruptive="on" if options.disruptive else "",
            site=submission.site or "",
            when="cron" if submission.cron else "now",
            cron=submission.cron or "",
            timezone=submission.timezone if submission.cron else "",
            like=id,
        )

    def files(self, earlier: Submission | None) -> dict[str, str]:
        named = re.search(r"^format:[ \t]*[\"']?(\w+)", self.format, re.MULTILINE)
        format_name = self.format_name or f"{named[1] if named else 'my'}.yaml"
        typed = {self.script_name: self.script, format_name: self.format}
        files = (earlier.files if earlier else {}) | typed
        return {name: text for name, text in files.items() if text.strip()}

    def submission(self, earlier: Submission | None) -> Submission:
        """Raises Invalid."""
        if self.mode not in _MODES or not self.address.strip():
            raise Invalid("say what to test: an address such as 10.1.0.7:69")
        fields: dict[str, Any] = earlier.flat() if earlier else {}
        fields |= dict.fromkeys((*_MODES, "at", "cron")) | {self.mode: self.address.strip()}
        try:
            tests, include = shlex.split(self.tests), shlex.split(self.include)
            timeout = parse_duration(self.timeout) if self.timeout.strip() else None
        except ValueError as error:
            raise Invalid(str(error)) from None
        is_named = self.script_name in (name.partition("::")[0] for name in (*tests, self.address))
        if self.script.strip() and not is_named and not (earlier and earlier.files and tests):
            tests.append(self.script_name)
        if not tests:
            raise Invalid("name a suite, or paste a script")
        fields |= self._timing() | {
            "tests": tests,
            "files": self.files(earlier),
            "params": self._params(),
            "include": include,
            "timeout": timeout,
            "disruptive": bool(self.disruptive),
            "label": self.label.strip(),
            "site": self.site or None,
            "timezone": self.timezone.strip() or None,
        }
        return submission_from(fields)

    def _params(self) -> dict[str, str]:
        lines = [line.partition("=") for line in self.params.splitlines() if line.strip()]
        for name, equals, _ in lines:
            if not equals:
                raise Invalid(f"the parameter {name[:80]!r} is not of the form NAME=VALUE")
        return {name.strip(): value.strip() for name, _, value in lines}

    def _timing(self) -> dict[str, str]:
        if self.when == "nightly":
            if not (time := re.fullmatch(r"(\d\d?):(\d\d)", self.nightly.strip())):
                raise Invalid("give the time of night, such as 02:00")
            return {"cron": f"{int(time[2])} {int(time[1])} * * *"}
        return {"at": {"at": self.at}, "cron": {"cron": self.cron}}.get(self.when, {})
