"""The one kind of error that users are meant to see."""


class ProvError(Exception):
    """Its message is one line that names the cause and the next step."""
