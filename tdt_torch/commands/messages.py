"""What a command tells its user: the log, and each mistake as one line."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tdt_torch.errors import InputError

log = logging.getLogger("tdt_torch")


@contextmanager
def exiting_on_mistakes() -> Iterator[None]:
    """Within this, a user's mistake or a Ctrl-C ends the program with one line."""
    try:
        yield
    except (InputError, OSError) as error:
        log.error("error: %s", one_line(error))
        sys.exit(2)
    except KeyboardInterrupt:
        log.error("Interrupted. The same command goes on from the last checkpoint.")
        sys.exit(130)


def one_line(error: Exception) -> str:
    """The error as a line that is safe to log. One that asks for roles also writes their table."""
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}. Mend that, or write elsewhere (hydra.run.dir)."
    if not isinstance(error, InputError):
        return type(error).__name__  # An unforeseen error's message could quote a transcript.
    if hasattr(error, "table"):
        from tdt_torch.transcripts.roles import write_roles_request

        try:
            path = write_roles_request(error)  # type: ignore[arg-type]
        except InputError as unwritable:
            return str(unwritable)
        return f"{error} Fill in {path}, then add data.roles={path.name}"
    return " ".join(str(error).splitlines())


def start_logging() -> None:
    """Send the package's messages, and no library's, to standard error as plain lines."""
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
