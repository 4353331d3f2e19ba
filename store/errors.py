class NotFoundError(Exception):
    """There is no such thing."""


class ConflictError(Exception):
    """The thing is not in a state that allows this."""


class StaleError(ConflictError):
    """Someone has changed the thing since it was read."""
