"""The one error that users are meant to see, and the wording shared by its messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the way out."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The nearest known word as a question, or else all of them."""
    known = list(known)
    close = get_close_matches(word, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Expected one of: {', '.join(known)}."


@contextmanager
def blamed_on(doing: str, advice: str = "") -> Iterator[None]:
    """An exception in the user's code is bad input, not a finding and not our crash."""
    try:
        yield
    except InputError:
        raise
    except SystemExit:
        raise InputError(
            f'{doing} tried to end the program. Put a script\'s own work under `if __name__ == "__main__":`.'
        ) from None
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{doing} raised {type(error).__name__}: {cause}. {advice}".strip()) from error
