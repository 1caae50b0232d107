"""Every error that herdlens raises on purpose. Each message is fit to show to a user."""


class HerdlensError(Exception):
    """Base of all the errors below."""


class PhotoError(HerdlensError):
    """A photo cannot be read. Screening turns this into an `error` result."""


class ModelError(HerdlensError):
    """A model file is missing, damaged or not one that this release runs."""


class InputError(HerdlensError):
    """The paths given do not lead to photos."""


class OutputError(HerdlensError):
    """Results cannot be written where they were asked for."""


class CollectionError(HerdlensError):
    """A collection of labelled photos cannot be used as it stands."""


class TrainingError(HerdlensError):
    """A training run cannot start or go on."""
