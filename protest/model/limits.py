"""Every bound on what a script, format or target can ask of us."""

SOURCE_BYTES = 4 << 20
NESTING = 50
"""Blocks within blocks, brackets within brackets, imports within imports."""
EXPRESSION_DEPTH = 150
YAML_NODES = 1_000_000
"""Values in a format, with each alias counted as all that it stands for."""
FORMAT_FIELDS = 100_000
FIELD_BYTES = 1 << 20
"""A size, count or alignment that a format spells out."""
SHAPE_DEPTH = 12
"""Lists, sizes and switches within each other in one field."""
RECORD_DEPTH = 100
"""Records within records in a packet."""

STEPS = 10_000_000
"""Loop rounds, calls and arcs between two waits."""
STEP_SECONDS = 1.5
"""CPU time between two waits, for steps that are few but heavy."""
STACK_DEPTH = 10_000
TEST_DEPTH = 200
"""Pushed tests within each other. The name of each one's row holds all those around it."""
VALUE_BYTES = 256 << 20
VALUE_ITEMS = 10_000_000
INTEGER_BITS = 1 << 16

CASES = 100_000
OPEN_PORTS = 1_000
"""Ports that one case holds at a time."""
EXPLORED_DECKS = 2_000_000
"""Decks that `--explore` tries on one case."""
SHRINKING_TRIES = 2_000
FAULTY_PEERS = 10_000
"""Peers whose place in the deck a mock remembers."""
ACTIVATIONS = 50_000
"""Peers that a mock serves at a time."""
QUEUED_MESSAGES = 50_000
SENDS_PER_STEP = 100_000
DATAGRAMS_IN_FLIGHT = 200_000
"""On a simulated or faulty link, which drops what comes when it is full."""
CAPTURE_BLOCK_BYTES = 64 << 20
FRAGMENTED_DATAGRAMS = 1_000
"""Datagrams of a capture that wait for a fragment at one time."""
TRACE_BYTES = 16 << 30
SYSTEM_STATES = 5_000_000
"""States that `verify` visits by default. One party may have a tenth as many."""
SYSTEM_BYTES_PER_STATE = 40
"""For the distinct values of variables, counted against each state that is allowed."""
BRANCHES = 100_000
"""Ways in which `choose` can make one step go."""
REMARKS = 1_000
"""Warnings and notes kept in a case's result; the trace has them all."""
