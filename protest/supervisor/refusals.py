"""Why the daemon will not do what it was asked."""

from collections.abc import Sequence
from http import HTTPStatus

from protest.model.errors import Problem, ProtestError


class Refusal(ProtestError):
    """Each kind is answered with its HTTP status."""

    status = HTTPStatus.BAD_REQUEST

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = problems


class NotSignedIn(Refusal):
    status = HTTPStatus.UNAUTHORIZED


class Forbidden(Refusal):
    status = HTTPStatus.FORBIDDEN


class Missing(Refusal):
    status = HTTPStatus.NOT_FOUND


class Conflict(Refusal):
    status = HTTPStatus.CONFLICT


class TooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class Invalid(Refusal):
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class TooMany(Refusal):
    status = HTTPStatus.TOO_MANY_REQUESTS
