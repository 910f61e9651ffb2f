"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file or a setting that the user can mend.

    The message is one line: the file, the place and the mend. It quotes no speech.
    """


def require(condition: bool, message: str) -> None:
    """Raise `InputError` with the message unless the condition holds."""
    if not condition:
        raise InputError(message)
