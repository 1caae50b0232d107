"""What the hub turns down. Each message is fit to show, and each class has its HTTP status."""

from herdlens.errors import HerdlensError


class RefusedError(HerdlensError):
    """The input cannot be used as it stands."""

    status = 422


class UnknownError(RefusedError):
    """It names something that the hub does not have, or that is another's."""

    status = 404


class ConflictError(RefusedError):
    """It would overwrite something else."""

    status = 409


class GoneError(RefusedError):
    """It was deleted, or has expired."""

    status = 410


class WrongTypeError(RefusedError):
    """It is the wrong kind of file."""

    status = 415


class TooManyError(RefusedError):
    """It may be tried again later."""

    status = 429
