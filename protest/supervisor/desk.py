"""Where runs and specifications are handed in, whether through the API, a page or a schedule."""

import logging
import random
import re
import time

import msgspec
from msgspec.structs import replace

from protest.library.finder import BUNDLED_FORMATS, BUNDLED_SCRIPTS, FORMAT_SUFFIXES
from protest.model.addresses import Address
from protest.model.text import printable, shortened
from protest.supervisor.checker import Checker
from protest.supervisor.jobs import Jobs
from protest.supervisor.limits import WAITING_RUNS
from protest.supervisor.reach import User
from protest.supervisor.refusals import Conflict, Forbidden, Invalid, Refusal, TooMany
from protest.supervisor.storage.database import OUTAGES, patiently
from protest.supervisor.storage.runs import Run, Status, new_id
from protest.supervisor.storage.store import Store
from protest.supervisor.submissions import Submission, parse_submission, require_file_name
from protest.supervisor.times import next_tick, parse_time

_LONGEST_TITLE = 200
_SIGN_OF_A_FORMAT = re.compile(r"^(messages|extends|enums|types):|\A\s*\{", re.MULTILINE)
_log = logging.getLogger("protest")


class Desk:
    def __init__(self, store: Store, jobs: Jobs, checker: Checker) -> None:
        self.store = store
        self.checker = checker
        self._jobs = jobs

    def submit(self, user: User, submission: Submission) -> Run:
        """Once this returns, the run is safe in the database. Raises Refusal."""
        run = self.admit(user, submission)
        if self.store.runs.count_open(owner=user.name) >= WAITING_RUNS:
            raise TooMany(f"you have {WAITING_RUNS:,} runs waiting; cancel some or let them end")
        self.store.runs.add(run, msgspec.json.encode(submission.flat()), self._jobs.enqueue)
        self._jobs.wake(run.site)
        return run

    def admit(self, user: User, submission: Submission) -> Run:
        """The run that a submission would become. Raises Refusal."""
        if not all(self.store.users.reach_of(user).lists.values()):
            raise Forbidden("this daemon was started without --allow, so only admin may test")
        now, options, due = time.time(), submission.options, None
        if submission.cron is not None:
            due = next_tick(submission.cron, submission.timezone, now)
        elif submission.at is not None:
            due = max(now, parse_time(submission.at, submission.timezone))
        checked = self.checker.check_run(submission)
        id, address, site = new_id(), checked.address, submission.site
        if address is None:
            target, needs = f"against {options.against}", f"nothing but {id}"
        elif options.target is not None:
            target, needs = str(address), f"host {address.host}"
        else:
            target, needs = f"clients of {address}", f"port {address.port}"
        if address:
            site = self._site_for(user, address, site, listens=options.target is None)
        version_of = self.store.specs.version_of
        return Run(
            id=id,
            owner=user.name,
            status=Status.SCHEDULED if due and due > now else Status.QUEUED,
            title=shortened(printable(" ".join(options.tests)), _LONGEST_TITLE),
            target=shortened(printable(target), _LONGEST_TITLE),
            label=submission.label,
            site=site,
            needs=needs,
            cron=submission.cron,
            timezone=submission.timezone if due else "UTC",
            submitted=now,
            due=due,
            cases=checked.cases,
            specs={name: version_of(name, text) for name, text in checked.specs.items()},
        )

    def _site_for(
        self, user: User, address: Address, site: str | None, *, listens: bool
    ) -> str | None:
        """Where not every worker may use the address, the run goes to a site that may."""

        def objection(worker: list[str]) -> str:
            narrowed = reach.narrowed(worker)
            if listens:
                return narrowed.objection_to_binding(*address)
            return narrowed.objection_to_target(address.host)

        reach = self.store.users.reach_of(user)
        if refused := objection([]):
            raise Forbidden(refused)
        workers = [w for w in self.store.workers.all() if w.slots and site in (None, w.site)]
        unable = {each.site: why for each in workers if (why := objection(each.allow))}
        if not unable:
            return site
        if able := [each.site for each in workers if each.site not in unable]:
            return random.choice(able)
        raise Forbidden("; ".join(f"at site {name}, {why}" for name, why in unable.items()))

    def come_due(self, id: str, due: float) -> None:
        patiently(lambda: self._advance(id, due))

    def _advance(self, id: str, due: float) -> None:
        runs = self.store.runs
        run = runs.get(id)
        if run is None or (run.status, run.due) != (Status.SCHEDULED, due):
            return
        if run.cron is None:
            runs.advance(run, replace(run, status=Status.QUEUED), self._jobs.enqueue)
            return
        # Ticks that were missed, or that come while the last one's run waits, do not pile up.
        later = replace(run, due=next_tick(run.cron, run.timezone, max(due, time.time())))
        offspring = None if runs.count_open(schedule=id) else self._offspring(run)
        runs.advance(run, later, self._jobs.enqueue, offspring)

    def _offspring(self, schedule: Run) -> Run:
        """It takes the store as it is now. What has become wrong, the run will say."""
        run = replace(schedule, id=new_id(), submitted=time.time(), specs=self.store.specs.latest())
        if user := self.store.users.by_name(schedule.owner):
            try:
                run = self.admit(user, parse_submission(self.store.runs.submission(schedule.id)))
            except Refusal:
                pass
            except OUTAGES:
                raise
            except Exception:
                # Left to the engine, it would end the schedule without a word.
                _log.exception("a run of schedule %s could not be checked", schedule.id)
        return replace(run, status=Status.QUEUED, cron=None, due=None, schedule=schedule.id)

    def spec_name(self, name: str, text: str | None = None) -> str:
        """The file that a name stands for: `acme.login` is `acme/login.atn`, as in an import.

        It is a format if the text to be stored is one, or, for reading, if no script has the name.
        """
        if not name.endswith((".atn", *FORMAT_SUFFIXES)):
            stem = name.replace(".", "/")
            if text is None:
                stored = self.store.specs.latest()
                suffix = next((s for s in (".atn", *FORMAT_SUFFIXES) if stem + s in stored), ".atn")
            else:
                suffix = ".yaml" if _SIGN_OF_A_FORMAT.search(text) else ".atn"
            name = stem + suffix
        require_file_name(name)
        if "." in name.rpartition(".")[0]:
            raise Invalid(f"{name} could not be imported: only its suffix may hold a dot")
        return name

    def store_spec(self, user: User, name: str, text: str) -> int:
        """Returns its version. Raises Refusal."""
        top = name.partition("/")[0].partition(".")[0]
        bundled = BUNDLED_SCRIPTS if name.endswith(".atn") else BUNDLED_FORMATS
        if top in (each.stem for each in bundled.iterdir()):
            raise Conflict(f"{top} is a bundled name, which the store would hide; choose another")
        self.store.specs.require_writable(name, user)
        # As the loader reads it, so that a run can tell which version it was given.
        text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.checker.check_spec(name, text)
        return self.store.specs.put(name, text, user)
