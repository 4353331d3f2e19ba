class NotFoundError(Exception):
    """There is no such thing."""


class ConflictError(Exception):
    """The thing is not in a state that allows this."""
