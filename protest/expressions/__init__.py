"""The safe subset of Python's expressions that scripts and formats share."""

from protest.expressions.budget import Budget
from protest.expressions.display import show
from protest.expressions.faults import EVALUATION_FAULTS, explain_fault
from protest.expressions.parsing import Expression, parse_expression
from protest.expressions.translation import Translator, runtime_namespace

__all__ = [
    "EVALUATION_FAULTS",
    "Budget",
    "Expression",
    "Translator",
    "explain_fault",
    "parse_expression",
    "runtime_namespace",
    "show",
]
