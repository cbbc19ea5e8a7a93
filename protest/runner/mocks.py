"""Serving a network: one activation for each peer that speaks to it."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from protest.library import Case, Finder, Library, network_arguments
from protest.machine import Choices, Setup
from protest.model.addresses import Address
from protest.model.errors import EvaluationError
from protest.model.limits import ACTIVATIONS, REMARKS
from protest.model.verdicts import Verdict
from protest.runner.clients import CaseFolder
from protest.runner.disturbances import FaultyDoorway, FaultyPeers
from protest.runner.doorways import Doorway
from protest.runner.judging import results_of
from protest.runner.options import RunOptions
from protest.runner.parties import Party
from protest.runner.plans import address_option
from protest.runner.stage import Observer, Stage
from protest.transport import LiveMedium, run_in_event_loop


class _SharedFolder(CaseFolder):
    """The files of a mock: all its activations see them, until it stops."""

    def spawn(self, values: dict[str, Any]) -> bool:
        raise EvaluationError("a mock cannot start a client")


class Mock:
    def __init__(
        self,
        doorway: Doorway,
        case: Case,
        new_party: Callable[[Address, int], Party],
        on_end: Callable[[Party], None],
    ) -> None:
        """`new_party` is given the peer, and the number of the activation."""
        self.started = 0
        self.activations: dict[Address, Party] = {}
        self._doorway = doorway
        self._case = case
        self._new_party = new_party
        self._on_end = on_end
        doorway.attend(self._arrive)

    def _arrive(self, data: bytes, source: Address) -> None:
        if party := self.activations.get(source):
            party.deliver(data, source)
            return
        if len(self.activations) >= ACTIVATIONS:
            oldest = next(iter(self.activations.values()))
            oldest.abort(Verdict.INCONCLUSIVE, f"more than the limit of {ACTIVATIONS:,} peers came")
        self.started += 1
        party = self.activations[source] = self._new_party(source, self.started)
        party.doorway, party.limit_counts_idleness = self._doorway.socket, True
        party.on_end = partial(self._ended, source)
        party.start(self._case, first_packet=data)

    def _ended(self, source: Address) -> None:
        self._on_end(self.activations.pop(source))

    def stop(self) -> None:
        self._on_end = lambda party: None
        self._doorway.attend(None)
        for party in [*self.activations.values()]:
            party.abort(Verdict.PASS, "")


def serve_mock(name: str, options: RunOptions, observer: Observer) -> None:
    """Serve until a signal comes. The observer's `began` is called once the port is bound."""
    finder, settings = Finder(options.paths), options.settings({})
    library = Library(finder, settings)
    case = network_arguments(library, library.network(name))
    settings.require_all_taken()
    options.link_faults()
    address = address_option("--listen", options.listen or "", [case.network])

    async def main() -> None:
        with LiveMedium() as medium:
            doorway = Doorway(medium, address)
            stage = Stage(options, medium, finder, f"peers of {doorway.address}", observer)
            await stage.perform(_serve(stage, doorway, case))

    run_in_event_loop(main())


async def _serve(stage: Stage, doorway: Doorway, case: Case) -> None:
    options, logger, files = stage.options, stage.logger, _SharedFolder()
    medium, faulty = stage.medium, None
    if faults := options.link_faults():
        faulty = FaultyPeers(stage, faults, case)
        medium, doorway = faulty.medium, FaultyDoorway(doorway, faulty.medium)

    def new_party(peer: Address, number: int) -> Party:
        name = f"{case.name} #{number} {peer}"
        setup = Setup(name, options.timeout, options.patience, peer, listening=True)
        choices = Choices(f"{stage.seed} {number}", stage.salt)
        party = Party(medium, setup, choices, options.limit_for(case.limit), logger)
        party.client = files
        if faulty:
            faulty.watch(party)
        return party

    def record(party: Party) -> None:
        results = results_of(party)
        if faulty:
            faulty.excuse(party, results)
        for result in results:
            notable = result.verdict is not Verdict.PASS
            logger.add(
                result, stage.medium.now(), keep=notable and len(logger.record.tests) < REMARKS
            )
            stage.observer.judged(result)

    mock = Mock(doorway, case, new_party, record)
    stage.observer.began(0, logger.folder)
    stage.observer.notice(f"serving {case.name} on {doorway.address}")
    try:
        await asyncio.Event().wait()
    finally:
        mock.stop()
        files.remove()
