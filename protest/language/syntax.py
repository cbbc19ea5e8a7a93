"""A script as it was written. Offsets count characters from the start of its source."""

from msgspec import Struct

from protest.expressions import Expression
from protest.model.sources import Source
from protest.model.verdicts import Level, Verdict

DEFAULT_PORT = "peer"


class Word(Struct):
    text: str
    offset: int


class Call(Struct):
    """`name(positional, keyword=value)`"""

    name: Word
    positional: list[Expression]
    keywords: list[tuple[Word, Expression]]


class Parameter(Struct):
    name: Word
    default: Expression | None


class Timer(Struct):
    name: Word
    key: Expression | None


class When(Struct):
    """`when EXPR`, or `otherwise` if there is no condition."""

    condition: Expression | None


class Recv(Struct):
    message: Call
    port: Word | None
    sender: Expression | None


class Timeout(Struct):
    timer: Timer


class After(Struct):
    duration: Expression


class Exited(Struct):
    pass


class Test(Struct):
    """The test of an arc, or the pattern of `expect`, `silence` or `ignore`."""

    kind: When | Recv | Timeout | After | Exited
    binds: Word | None
    guard: Expression | None
    text: str


class Statement(Struct):
    offset: int


class Assign(Statement):
    target: Expression
    value: Expression
    operator: str = ""


class Delete(Statement):
    target: Expression


class Evaluate(Statement):
    call: Expression


class Branch(Struct):
    condition: Expression | None
    body: list[Statement]


class If(Statement):
    branches: list[Branch]


class For(Statement):
    target: Expression
    items: Expression
    body: list[Statement]


class While(Statement):
    condition: Expression
    body: list[Statement]


class Break(Statement):
    pass


class Continue(Statement):
    pass


class Pass(Statement):
    pass


class Send(Statement):
    message: Expression
    port: Word | None
    to: Expression | None


class Expect(Statement):
    test: Test
    within: Expression | None


class Silence(Statement):
    duration: Expression
    test: Test | None
    port: Word | None


class Wait(Statement):
    duration: Expression


class Ignore(Statement):
    test: Test


class Push(Statement):
    call: Call
    target: Expression | None
    trying: bool


class Pop(Statement):
    value: Expression | None


class Goto(Statement):
    state: Word


class Stay(Statement):
    pass


class Start(Statement):
    timer: Timer
    duration: Expression


class Stop(Statement):
    timer: Timer


class Connect(Statement):
    address: Expression
    port: Word | None


class Close(Statement):
    port: Word


class Check(Statement):
    condition: Expression
    why: Expression | None


class Remark(Statement):
    """`warn`, `note` or `manual`"""

    kind: str
    text: Expression


class End(Statement):
    """`fail`, `skip` or `inconclusive`"""

    verdict: Verdict
    why: Expression | None


class Arc(Struct):
    offset: int
    test: Test
    next: Goto | Stay | Pop | End
    actions: list[Statement]


class State(Struct):
    name: Word
    may_idle: bool
    takes_any: bool
    arcs: list[Arc]


class Each(Struct):
    target: Expression
    items: Expression


class Port(Struct):
    name: Word
    format: Word | None
    options: list[tuple[Word, Expression]]


class Network(Struct):
    name: Word
    is_test: bool
    parameters: list[Parameter]
    purpose: str = ""
    level: Level = Level.MUST
    cites: str = ""
    limit: Expression | None = None
    flags: set[str] = set()
    each: list[Each] = []
    ports: list[Port] = []
    entry: list[Statement] = []
    states: list[State] = []
    anywhere: list[Arc] = []
    cleanup: list[Statement] = []


class UseFormat(Struct):
    call: Call


class Import(Struct):
    module: Word
    names: list[tuple[Word, Word]]
    """Each as it is called there, and here."""


class Constant(Struct):
    """`const`, or `param` if the user may set it."""

    name: Word
    value: Expression
    settable: bool
    purpose: str = ""


class Function(Struct):
    name: Word
    parameters: list[Parameter]
    body: Expression


class Link(Struct):
    offset: int
    ends: list[tuple[Word, Word | None]]
    """Two parties, each with its port if one is named."""
    options: dict[str, Expression | None] = {}


class Claim(Struct):
    """`invariant` or `property`"""

    kind: str
    condition: Expression
    text: str
    purpose: str


class Abstraction(Struct):
    call: Call
    mapping: list[tuple[Expression, Expression]] = []


class System(Struct):
    name: Word
    parameters: list[Parameter]
    purpose: str = ""
    members: list[tuple[Word, Expression]] = []
    """Its parties, and the values that it names."""
    links: list[Link] = []
    patient: list[Word] = []
    claims: list[Claim] = []
    abstraction: Abstraction | None = None


Definition = UseFormat | Import | Constant | Function | Network | System


class Script(Struct):
    source: Source
    definitions: list[Definition]
    unread_words: set[str]
    """The words of lines that did not parse; what they may define is not reported as unknown."""


def bodies(statement: Statement) -> list[list[Statement]]:
    if isinstance(statement, If):
        return [branch.body for branch in statement.branches]
    return [statement.body] if isinstance(statement, For | While) else []


def flattened(statements: list[Statement]) -> list[Statement]:
    """These statements and all those nested in them."""
    found = []
    for statement in statements:
        found.append(statement)
        for body in bodies(statement):
            found += flattened(body)
    return found


def arcs_of(network: Network) -> list[Arc]:
    return [*(arc for state in network.states for arc in state.arcs), *network.anywhere]


def statements_of(network: Network) -> list[Statement]:
    actions = [step for arc in arcs_of(network) for step in (*arc.actions, arc.next)]
    return flattened([*network.entry, *actions, *network.cleanup])
