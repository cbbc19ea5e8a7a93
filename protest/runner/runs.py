"""A whole run, from its options to its folder."""

from pathlib import Path

from msgspec import Struct

from protest.library import Finder
from protest.model.errors import UsageError
from protest.model.verdicts import Result, exit_status
from protest.runner.clients import split_command
from protest.runner.doorways import Doorway
from protest.runner.options import RunOptions
from protest.runner.plans import Planned, address_option, plan
from protest.runner.premises import Premises
from protest.runner.schedule import Schedule
from protest.runner.stage import Observer, Stage
from protest.runner.trials import Trials
from protest.transport import is_loopback, run_in_event_loop
from protest.world import SimulatedMedium

_INTERRUPTED = 130


class FinishedRun(Struct):
    folder: Path
    results: list[Result]
    seconds: float
    complete: bool
    simulated: bool = False
    """Its seconds are those of virtual time."""

    @property
    def exit_status(self) -> int:
        return exit_status(each.verdict for each in self.results) if self.complete else _INTERRUPTED


def run_tests(
    options: RunOptions, observer: Observer | None = None, premises: Premises | None = None
) -> FinishedRun:
    """Raises ProtestError for a mistake in the options, scripts or formats, before any packet."""
    check_combination(options)
    premises = premises or Premises()
    finder = premises.finder(options)
    if options.capture is not None:
        return _observe(options, finder, observer or Observer(), premises)
    cases = plan(options, finder)
    return run_in_event_loop(_run(options, finder, cases, observer or Observer(), premises))


def check_combination(options: RunOptions) -> None:
    subjects = options.target, options.listen, options.against, options.capture
    if sum(each is not None for each in subjects) != 1:
        raise UsageError("say what to test with one of --target, --listen, --against and --capture")
    if options.link_faults() and options.capture is not None:
        raise UsageError("faults cannot be injected into a capture")
    if options.simulate and options.against is None:
        raise UsageError("--simulate runs both sides in virtual time, so it goes with --against")
    if options.spawn is not None:
        if options.listen is None:
            raise UsageError("--spawn starts a client, so it goes with --listen")
        split_command(options.spawn)


def _observe(
    options: RunOptions, finder: Finder, observer: Observer, premises: Premises
) -> FinishedRun:
    from protest.runner.observations import Observation  # other runs need no capture library

    stage, complete = run_in_event_loop(Observation(options, finder).perform(observer, premises))
    record = stage.logger.record
    return FinishedRun(stage.logger.folder, record.tests, record.seconds, complete, simulated=True)


async def _run(
    options: RunOptions,
    finder: Finder,
    cases: list[Planned],
    observer: Observer,
    premises: Premises,
) -> FinishedRun:
    networks = [planned.network for planned in cases]
    target = doorway = None
    with SimulatedMedium() if options.simulate else premises.live_medium() as medium:
        if options.link_faults() and not isinstance(medium, SimulatedMedium):
            medium.keep_more_sockets()
        if options.target is not None:
            target = address_option("--target", options.target, networks)
            name, is_local = str(target), is_loopback(target.host)
        elif options.listen is not None:
            doorway = Doorway(medium, address_option("--listen", options.listen, networks))
            name = options.spawn or f"a client of {doorway.address}"
            is_local = options.spawn is not None or is_loopback(doorway.address.host)
        else:
            name, is_local = str(options.against), True
        stage = Stage(options, medium, finder, name, observer, premises)
        observer.began(len(cases), stage.logger.folder)
        complete = await stage.perform(
            Schedule(Trials(stage, target, doorway), cases, is_local).run()
        )
    record = stage.logger.record
    return FinishedRun(
        stage.logger.folder, record.tests, record.seconds, complete, options.simulate
    )
