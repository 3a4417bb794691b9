"""The one kind of error that users are meant to see."""


class ProvError(Exception):
    """Its message is one line that names the cause and the next step."""


class NotFound(ProvError):
    """The file or the definition that was asked about is not there. It may have been once."""
