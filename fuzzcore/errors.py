"""The error that bad input raises, in every layer."""


class InputError(Exception):
    """Something that a user gave us cannot be used. Says which file, where in it, and why."""

    def __init__(self, cause: str, *, file: str = "", place: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = file
        self.place = place

    def in_file(self, file: object) -> "InputError":
        """The same error, for a caller that knows the file's name. A name already given stays."""
        return InputError(self.cause, file=self.file or str(file), place=self.place)

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.place, self.cause) if part)
