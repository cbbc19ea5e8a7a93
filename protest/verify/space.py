"""The states of a whole system, and the steps between them.

A state is one number, with a field for each party's state, each lane's content and each link's
spent budget. A step adds a number to it. Which numbers may be added depends on a few fields only,
so they are looked up in tables that fill as the search goes.

A message is lost, or dropped from a full lane, as it is sent. It is duplicated as it is taken:
a copy stays behind.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from protest.language.syntax import arcs_of
from protest.language.system_scope import Sight
from protest.verify.findings import Fate, Step
from protest.verify.parties import Burst, Move, Party, Shared, TooLarge
from protest.verify.wiring import Wiring

_SPREAD_BITS = 20

Option = tuple[int, Move, Any]
"""What a step adds before its messages are posted, the party's move, and the delivery if any."""


class Table(dict[int, Any]):
    """Maps `state & mask` to what `fill` makes of it."""

    __slots__ = ("fill", "mask")

    def __init__(self, mask: int, fill: Callable[[int], Any]) -> None:
        self.mask = mask
        self.fill = fill

    def __missing__(self, key: int) -> Any:
        self[key] = value = self.fill(key)
        return value


class Field:
    """A part of the state. `unit` also adds to the lowest bits, so that hashes spread."""

    __slots__ = ("mask", "shift", "unit")

    def __init__(self, index: int, width: int) -> None:
        self.shift = (index + 1) * width + _SPREAD_BITS + 8
        self.mask = ((1 << width) - 1) << self.shift
        self.unit = (1 << self.shift) + pow(7919, index + 3, 1 << _SPREAD_BITS)

    def of(self, state: int) -> int:
        return (state & self.mask) >> self.shift


class _Source(Table):
    """One kind of step of one party."""

    __slots__ = ("options", "party")
    party: Party
    options: Callable[[int], Iterable[Option]]


class Space:
    def __init__(self, wiring: Wiring, sights: Iterable[Sight], shared: Shared) -> None:
        self.wiring = wiring
        self.shared = shared
        self.parties = {
            name: Party(
                wiring, name, sorted(each.name for each in sights if each.party == name), shared
            )
            for name in wiring.system.parties
        }
        width = max(shared.most_states, 1_000_000).bit_length()
        self._most_contents = 1 << width
        fields = (Field(index, width) for index in range(1 << 30))
        self.fields = {name: next(fields) for name in self.parties}
        self._no_borrow = 1 << Field(0, width).shift - 1
        """Stands in for the lowest bits in a key, which lacks them."""
        self._lanes = [next(fields) for _ in wiring.lanes]
        self._budgets = [None if link.budget is None else next(fields) for link in wiring.links]
        self.contents: list[tuple[int, ...]] = [()]
        self._numbers: dict[tuple[int, ...], int] = {(): 0}
        self._posts: dict[Burst, Table] = {}
        self.overflowed: set[int] = set()
        """The links that have dropped a message for want of room."""
        self._arrange()

    def _arrange(self) -> None:
        """Sort the kinds of steps by when they may be taken."""
        wiring = self.wiring
        self._sources: list[_Source] = []
        self._prompt: list[_Source] = []
        self._delayed: list[_Source] = []
        self._any_time: list[_Source] = []
        self._timers: list[_Source] = []
        self._deadlines: list[_Source] = []
        self._last: list[_Source] = []
        for name, party in self.parties.items():
            self._prompt.append(self._own(party, partial(party.own_moves, certain=True)))
            arcs = (arc for each in party.network.reachable for arc in arcs_of(each.syntax))
            if any("choose" in arc.test.text for arc in arcs):
                self._any_time.append(self._own(party, partial(party.own_moves, certain=False)))
            timers = self._own(party, partial(party.expiries, deadlines=False))
            deadlines = self._own(party, partial(party.expiries, deadlines=True))
            if name in wiring.patient:
                self._last += timers, deadlines
                continue
            is_early = any(link.delay and name in dict(link.ends) for link in wiring.links)
            (self._any_time if is_early else self._timers).append(timers)
            self._deadlines.append(deadlines)
        for index, lane in enumerate(wiring.lanes):
            link, budget = wiring.links[lane.link], self._budgets[lane.link]
            mask = self.fields[lane.party].mask | self._lanes[index].mask
            mask |= budget.mask if budget and link.duplicate else 0
            source = self._source(self.parties[lane.party], mask, partial(self._deliveries, index))
            (self._delayed if link.delay else self._prompt).append(source)
        self._unconditional = [*self._prompt, *self._delayed, *self._any_time]

    def _own(self, party: Party, moves: Callable[[int], Sequence[Move]]) -> _Source:
        field = self.fields[party.name]

        def options(key: int) -> list[Option]:
            state = key >> field.shift
            return [((move[0] - state) * field.unit, move, None) for move in moves(state)]

        return self._source(party, field.mask, options)

    def _source(self, party: Party, mask: int, options: Callable[[int], list[Option]]) -> _Source:
        posts, new_post = self._posts, self._post

        def fill(key: int) -> Any:
            found = []
            for change, move, _ in options(key):
                post = posts.get(move[1])
                if post is None:
                    post = new_post(move[1])
                found.append((change, post.mask, post))
            return tuple(found)

        source = _Source(mask, fill)
        source.party, source.options = party, options
        self._sources.append(source)
        return source

    def _number(self, content: tuple[int, ...]) -> int:
        number = self._numbers.get(content)
        if number is None:
            number = self._numbers[content] = len(self.contents)
            self.contents.append(content)
            self.shared.letters.size += len(content)
            if number >= self._most_contents or self.shared.letters.size > self.shared.most_bytes:
                raise TooLarge("the limit on what links may hold")
        return number

    def _fault_cost(self, link: int, state: int) -> int | None:
        """What one more fault adds to the state; None if the budget is spent."""
        budget = self._budgets[link]
        if budget is None:
            return 0
        return budget.unit if budget.of(state) != self.wiring.links[link].budget else None

    def _deliveries(self, index: int, key: int) -> list[Option]:
        field = self._lanes[index]
        number = (key & field.mask) >> field.shift
        if not number:
            return []
        link_index, name, port = self.wiring.lanes[index]
        link, own, content = self.wiring.links[link_index], self.fields[name], self.contents[number]
        state, receptions = (key & own.mask) >> own.shift, self.parties[name].receptions
        cost = self._fault_cost(link_index, key) if link.duplicate else None
        options: list[Option] = []
        for letter in dict.fromkeys(content) if link.reorder else content[:1]:
            if moves := receptions(state, port, letter, link.capacity):
                at = content.index(letter)
                removal = (self._number(content[:at] + content[at + 1 :]) - number) * field.unit
                for move in moves:
                    change = (move[0] - state) * own.unit
                    options.append((change + removal, move, (index, letter, False)))
                    if cost is not None:
                        options.append((change + cost, move, (index, letter, True)))
        return options

    def _post(self, burst: Burst) -> Table:
        mask = 0
        for lane, _ in burst:
            budget = self._budgets[self.wiring.lanes[lane].link]
            mask |= self._lanes[lane].mask | (budget.mask if budget else 0)
        self._posts[burst] = post = Table(mask, lambda key: tuple(self._fates(burst, key)))
        return post

    def _fates(self, burst: Burst, state: int) -> dict[int, tuple[Fate, ...]]:
        """What posting the messages can add to the state, each with what became of them."""
        outcomes: dict[int, tuple[Fate, ...]] = {0: ()}
        for lane, letter in burst:
            field, link_index = self._lanes[lane], self.wiring.lanes[lane].link
            link, before, outcomes = self.wiring.links[link_index], outcomes, {}
            for change, fates in before.items():
                current = state + change + self._no_borrow
                number = (current & field.mask) >> field.shift
                content = self.contents[number]
                if len(content) >= link.capacity:
                    self.overflowed.add(link_index)
                    outcomes.setdefault(change, (*fates, "dropped"))
                    continue
                content = (*content, letter)
                longer = self._number(tuple(sorted(content)) if link.reorder else content)
                outcomes.setdefault(change + (longer - number) * field.unit, (*fates, "sent"))
                if link.lose and (cost := self._fault_cost(link_index, current)) is not None:
                    outcomes.setdefault(change + cost, (*fates, "lost"))
        return outcomes

    def _enabled(self, states: list[int]) -> tuple[list[tuple[_Source, list[int]]], list[int]]:
        """Each kind of step with the states where it may be taken; and the states with no step."""
        work = [(each, states) for each in self._unconditional]
        idle = _unmoved(states, self._prompt)
        if idle:
            work += [(each, idle) for each in self._timers]
            idle = _unmoved(idle, self._delayed)
            work += [(each, idle) for each in self._deadlines]
            idle = _unmoved(idle, [*self._any_time, *self._timers, *self._deadlines])
            work += [(each, idle) for each in self._last]
            idle = _unmoved(idle, self._last)
        return work, idle

    def successors(self, states: list[int]) -> tuple[list[int], list[int]]:
        """Where each step from these states leads; and those of them that have no step."""
        work, idle = self._enabled(states)
        found: list[int] = []
        for source, where in work:
            mask = source.mask
            found += [
                moved + posted
                for state in where
                for change, lanes, post in source[state & mask]
                for moved in [state + change]
                for posted in post[moved & lanes]
            ]
        return found, idle

    def edges(self, states: list[int]) -> list[tuple[int, int]]:
        """The same steps, each with the state that it leaves."""
        return [
            (state, state + change + posted)
            for source, where in self._enabled(states)[0]
            for state in where
            for change, lanes, post in source[state & source.mask]
            for posted in post[state + change & lanes]
        ]

    def forget(self, most: int) -> None:
        """Empty the tables if they have grown large: a search moves on, and few entries recur."""
        if sum(map(len, self._sources)) > most:
            self._posts.clear()
            for source in self._sources:
                source.clear()
            for party in self.parties.values():
                party.forget()

    def openings(self) -> dict[int, list[Step]]:
        """The initial states, each with the steps by which the parties start."""
        found: dict[int, list[Step]] = {0: []}
        for party in self.parties.values():
            before, found, moves = found, {}, party.openings()
            options = [(move[0] * self.fields[party.name].unit, move, None) for move in moves]
            for state, steps in before.items():
                for following, step in self._steps(party, state, options):
                    found.setdefault(following, [*steps, step])
                if len(found) > self.shared.most_of_a_party:
                    raise TooLarge(f"the limit of {self.shared.most_of_a_party:,} initial states")
        return found

    def step_between(self, state: int, following: int) -> Step:
        return next(
            step
            for source, where in self._enabled([state])[0]
            if where
            for reached, step in self._steps(
                source.party, state, source.options(state & source.mask)
            )
            if reached == following
        )

    def _steps(
        self, party: Party, state: int, options: Iterable[Option]
    ) -> Iterator[tuple[int, Step]]:
        for change, (_, burst, picks, clock), delivery in options:
            for posted, fates in self._fates(burst, state + change).items():
                step = Step(party.name, list(picks), list(fates), clock)
                if delivery:
                    step.lane, letter, step.duplicated = delivery
                    data, step.source = self.shared.letters.all[letter]
                    step.hex = data.hex()
                yield state + change + posted, step

    def in_flight(self, state: int) -> list[list[Any]]:
        """The bytes and the sender of each message, lane by lane."""
        letters = self.shared.letters.all
        return [[letters[each] for each in self.contents[lane.of(state)]] for lane in self._lanes]

    def locals_of(self, state: int) -> Iterator[tuple[Party, int]]:
        return ((party, self.fields[name].of(state)) for name, party in self.parties.items())


def _unmoved(states: list[int], sources: list[_Source]) -> list[int]:
    for source in sources:
        if not states:
            break
        mask = source.mask
        states = [state for state in states if not source[state & mask]]
    return states
