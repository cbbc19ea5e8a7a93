"""What evaluation can raise, and how to say it to someone who wrote no Python."""

import struct

from protest.expressions.display import kind_of, show
from protest.model.errors import EvaluationError, did_you_mean
from protest.model.text import shortened

EVALUATION_FAULTS = (
    EvaluationError,
    ArithmeticError,
    AttributeError,
    LookupError,
    MemoryError,
    NameError,
    RuntimeError,
    TypeError,
    ValueError,
    struct.error,
)
_TEXT_PLUS_BYTES = ('can only concatenate str (not "bytes") to str', "can't concat str to bytes")


def explain_fault(error: Exception) -> str:
    match error:
        case KeyError():
            return f"there is no key {show(error.args[0])}"
        case AttributeError(name=str(field)):
            hint = did_you_mean(field, getattr(error.obj, "_fields", ()))
            return f"{kind_of(error.obj)} has no field '{field}'{hint}"
        case TypeError() if str(error) in _TEXT_PLUS_BYTES:
            return 'text and bytes cannot be joined; write b"..." or text.encode()'
        case RecursionError():
            return "calls or values nest too deeply"
        case MemoryError():
            return "the values no longer fit in memory"
    return shortened(str(error).replace("'NoneType'", "None"), 500)
