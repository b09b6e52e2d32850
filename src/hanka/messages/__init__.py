"""What hanka tells a user beside its results. `catalogue.toml` has every wording."""

import tomllib
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path
from string import Formatter
from typing import Any, Self

LANGUAGES = ("en", "ja")


class Message(str):
    """An English sentence that keeps its code and its fields, and so can be translated."""

    code: str
    fields: dict[str, str]

    def __new__(cls, text: str, code: str, fields: dict[str, str]) -> Self:
        """Take a sentence as it was worded when it was made."""
        self = super().__new__(cls, text)
        self.code, self.fields = code, fields
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, (str(self), self.code, self.fields)


@dataclass(frozen=True)
class Notice:
    """Something that the user should know."""

    kind: str
    """Its section of the catalogue, such as reading, labels, leak, chance, drift or series."""
    message: str

    @property
    def code(self) -> str:
        """Its key in the catalogue, if it has one."""
        return self.message.code if isinstance(self.message, Message) else ""

    @property
    def is_warning(self) -> bool:
        """Whether it casts doubt on the result."""
        return self.kind in catalogue()["warnings"]


def message(code: str, /, **fields: object) -> Message:
    """Fill in a wording.

    >>> message("reading.no_label", n=1), message("reading.no_label", n=1200)
    ('Left out 1 row with no label.', 'Left out 1,200 rows with no label.')
    """
    texts = {name: _text(value) for name, value in fields.items()}
    return Message(_Plurals().format(wordings(code)["en"], **texts), code, texts)


def notice(code: str, /, **fields: object) -> Notice:
    """Make a notice, whose kind is the first part of its code."""
    return Notice(code.partition(".")[0], message(code, **fields))


def translate(text: str, language: str) -> str:
    """Put a message in a language. Any other text stays as it is."""
    if language == "en" or not isinstance(text, Message):
        return text
    try:
        fields = {name: translate(value, language) for name, value in text.fields.items()}
        return wordings(text.code)[language].format(**fields)
    except (KeyError, TypeError):  # It is from a file, and this release words it otherwise.
        return text


def wordings(code: str) -> dict[str, str]:
    """Look up a code's wording in each language."""
    section, _, name = code.partition(".")
    found: dict[str, str] = catalogue()[section][name]
    return found


@cache
def catalogue() -> dict[str, Any]:
    """Read the catalogue."""
    return tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text("utf-8"))


def _text(value: object) -> str:
    return value if isinstance(value, str) else format(value, "," * isinstance(value, Integral))


class _Plurals(Formatter):
    def format_field(self, value: str, noun: str) -> str:
        return f"{value} {noun}{'s' * (value != '1')}" if noun else value
