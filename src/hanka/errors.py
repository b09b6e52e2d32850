"""What hanka tells a user about their input: errors, which stop, and notices, which do not."""

import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral

from hanka.messages import message, term

WHOLE = 300
"""The length to which a name is shown whole, where it is the subject and not an example."""


class HankaError(ValueError):
    """A mistake in a user's data or options. The message is one line and names the way out."""

    def __init__(self, text: str, /, **fields: object) -> None:
        super().__init__(term(text, **fields))

    @property
    def message(self) -> str:
        """The text, in a form that can be translated."""
        return term(self.args[0])


class FileError(HankaError):
    """A file that cannot be read as a table, or cannot be written."""


class ColumnError(HankaError):
    """A column that is missing, or whose cells cannot be used as asked."""


class OptionError(HankaError):
    """An option with a value that it cannot take."""


class TooFewRowsError(HankaError):
    """A claim that the rows cannot support. The message says how many would."""


class ClusterError(HankaError):
    """A cluster that cannot be reached, or that cannot finish the work."""


class ModelFileError(HankaError):
    """A file that is not a whole model in a format that this release knows."""


class HankaWarning(UserWarning):
    """Something in the rows given to a model that changes how they were read."""


def printable(text: str) -> str:
    r"""Escape what a terminal would obey rather than show.

    >>> print(printable("red\x1b[31m　赤"))
    red\x1b[31m　赤
    """
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else repr(c)[1:-1] for c in text
    )


def quote(value: object, longest: int = 60) -> str:
    """Show a user's text on one line, with control characters escaped and its length capped."""
    text = str(value)
    return repr(text if len(text) <= longest else text[: longest - 1] + "…")


def some(values: Iterable[object], most: int = 4, longest: int = 60) -> str:
    """List the first few values and count the rest.

    >>> some("abcdef", most=2)
    "'a', 'b' and 4 more"
    """
    items = list(values)
    return more(", ".join(quote(item, longest) for item in items[:most]), len(items) - most)


def more(listed: str, rest: int) -> str:
    """Count, after a list, any that it leaves out."""
    return message("phrase.more", items=listed, n=rest) if rest > 0 else listed


def nearest_name(wrong: object, known: Iterable[str]) -> str:
    """Ask whether a known value was meant, if one is near."""
    by_folded = {name.casefold(): name for name in known}
    near = get_close_matches(str(wrong).casefold(), by_folded, n=1)
    return term("Did you mean {name}?", name=quote(by_folded[near[0]])) if near else ""


def suggestion(wrong: object, known: Iterable[str]) -> str:
    """Name the nearest known value, or list them when none is near."""
    names = list(known)
    return nearest_name(wrong, names) or term("The choices are {names}.", names=some(names, 20))


def as_names(given: str | Sequence[str] | None) -> list[str]:
    """Take an option that gives one name, or several, or none."""
    if isinstance(given, str | Integral):
        return [str(given)]
    return [] if given is None else list(dict.fromkeys(map(str, given)))


def check_count(option: str, value: object, most: int, least: int = 1) -> None:
    """Refuse a value that is given, and is no whole number within limits."""
    if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
        raise OptionError(
            "The {option} should be a whole number from {least} to {most}, not {value}.",
            option=term(option), least=least, most=most, value=quote(value),
        )  # fmt: skip


def check_choice(option: str, value: object, known: Iterable[str]) -> None:
    """Refuse a value that is not one of an option's choices."""
    choices = list(known)
    if value not in choices:
        raise OptionError(
            "Unknown {option} {value}. {hint}",
            option=term(option), value=quote(value), hint=suggestion(value, choices),
        )  # fmt: skip


def first_line(error: Exception) -> str:
    """Shorten another library's error to fit in one of ours."""
    return str(error).strip().partition("\n")[0]
