"""All that hanka tells a user of its results. The TOML files here are one catalogue of wordings."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path
from string import Formatter
from typing import Any, Self

LANGUAGES = ("en", "ja")


class Message(str):
    """English text that keeps its code and its fields, and so can be translated."""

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
    return Message(_English().format(wordings(code)["en"], **texts), code, texts)


def notice(code: str, /, **fields: object) -> Notice:
    """Make a notice, whose kind is the first part of its code."""
    return Notice(code.partition(".")[0], message(code, **fields))


def term(text: str) -> Message:
    """Mark a word or a phrase as hanka's own, which `terms.toml` may translate.

    >>> translate(term("number"), "ja"), translate("number", "ja")
    ('数値', 'number')
    """
    return text if isinstance(text, Message) else Message(text, f"term.{text}", {})


def joined(parts: Iterable[str], by: str = "comma") -> Message:
    """Make a list, with a mark from the catalogue between its parts.

    >>> translate(joined([term("date"), "x"]), "ja")
    '日付、x'
    """
    fields = {str(i): part for i, part in enumerate(parts)}
    return Message(wordings(f"join.{by}")["en"].join(fields.values()), f"join.{by}", fields)


def translate(text: str, language: str) -> str:
    """Put a message in a language. Any other text stays as it is."""
    if language == "en" or not isinstance(text, Message):
        return text
    try:
        fields = {name: translate(value, language) for name, value in text.fields.items()}
        wording = wordings(text.code)[language]
        is_list = text.code.startswith("join.")
        return wording.join(fields.values()) if is_list else wording.format(**fields)
    except (KeyError, TypeError):  # It is a name, or from a file that words it otherwise.
        return text


def wordings(code: str) -> dict[str, str]:
    """Look up a code's wording in each language."""
    section, _, name = code.partition(".")
    found: dict[str, str] = catalogue()[section][name]
    return found


@cache
def catalogue() -> dict[str, Any]:
    """Read it. Files of format 1 have some messages as plain text, so those are terms."""
    found: dict[str, Any] = {}
    for file in sorted(Path(__file__).parent.glob("*.toml")):
        found |= tomllib.loads(file.read_text("utf-8"))
    fixed = {said["en"]: said for name in ("assumes", "chance") for said in found[name].values()}
    terms = {english: {"en": english, "ja": ja} for english, ja in found["term"].items()}
    return found | {"term": fixed | terms}


def _text(value: object) -> str:
    return value if isinstance(value, str) else format(value, "," * isinstance(value, Integral))


class _English(Formatter):
    """`{n:row}` is "1 row" or "2 rows", and `{name!c}` starts with a capital."""

    def convert_field(self, value: str, conversion: str | None) -> str:
        return value[:1].upper() + value[1:] if conversion else value

    def format_field(self, value: str, noun: str) -> str:
        return f"{value} {noun}{'s' * (value != '1')}" if noun else value
