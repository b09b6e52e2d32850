"""All that hanka tells a user, in one catalogue.

Results and notices are saved with a model, so each has a code, and a wording for each language in
the TOML files here. Terms, errors and help stand in the source in English, and the files in a
language's folder translate them, as gettext's do.
"""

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
    return _filled(wordings(code)["en"], code, fields)


def notice(code: str, /, **fields: object) -> Notice:
    """Make a notice, whose kind is the first part of its code."""
    return Notice(code.partition(".")[0], message(code, **fields))


def term(text: str, /, **fields: object) -> Message:
    """Mark English as hanka's own, which a language's folder translates. It may have `fields`.

    >>> translate(term("number"), "ja"), translate("number", "ja")
    ('数値', 'number')
    >>> translate(term("row {n}", n=1200), "ja")
    '1,200 行目'
    """
    if fields:
        return _filled(text, f"term.{text}", fields)
    return text if isinstance(text, Message) else Message(text, f"term.{text}", {})


def joined(parts: Iterable[str], by: str = "comma") -> Message:
    """Make a list, with a mark from the catalogue between its parts.

    >>> translate(joined([term("date"), "x"]), "ja")
    '日付、x'
    """
    fields = {str(i): part for i, part in enumerate(parts)}
    return Message(wordings(f"join.{by}")["en"].join(fields.values()), f"join.{by}", fields)


def renamed(text: str, old: str, new: str) -> str:
    """Put one name in the place of another, in every language."""
    if not isinstance(text, Message):
        return text.replace(old, new)
    fields = {name: renamed(value, old, new) for name, value in text.fields.items()}
    return Message(text.replace(old, new), text.code, fields)


def translate(text: str, language: str) -> str:
    """Put a message in a language. Any other text stays as it is."""
    if language == "en" or not isinstance(text, Message):
        return text
    try:
        fields = {name: translate(value, language) for name, value in text.fields.items()}
        section, _, name = text.code.partition(".")
        wording = terms(language)[name] if section == "term" else wordings(text.code)[language]
        if section == "join":
            return wording.join(fields.values())
        return wording.format(**fields) if fields else wording
    except (KeyError, TypeError):  # It is a name, or from a file that words it otherwise.
        return text


def wordings(code: str) -> dict[str, str]:
    """Look up a code's wording in each language."""
    section, _, name = code.partition(".")
    found: dict[str, str] = catalogue()[section][name]
    return found


@cache
def catalogue() -> dict[str, Any]:
    """Read the wordings that have codes, by section."""
    return _read(Path(__file__).parent)


@cache
def terms(language: str) -> dict[str, str]:
    """Read the translations of terms. Files of format 1 have some notices as plain text, too."""
    fixed = (said for name in ("assumes", "chance") for said in catalogue()[name].values())
    return {said["en"]: said[language] for said in fixed} | _read(Path(__file__).parent / language)


def _read(folder: Path) -> dict[str, Any]:
    files = (tomllib.loads(file.read_text("utf-8")) for file in folder.glob("*.toml"))
    return {key: value for found in files for key, value in found.items()}


def _filled(english: str, code: str, fields: dict[str, object]) -> Message:
    texts = {name: _text(value) for name, value in fields.items()}
    return Message(_English().format(english, **texts), code, texts)


def _text(value: object) -> str:
    return value if isinstance(value, str) else format(value, "," * isinstance(value, Integral))


class _English(Formatter):
    """`{n:row}` is "1 row" or "2 rows", and `{name!c}` starts with a capital."""

    def convert_field(self, value: str, conversion: str | None) -> str:
        return value[:1].upper() + value[1:] if conversion else value

    def format_field(self, value: str, noun: str) -> str:
        return f"{value} {noun}{'s' * (value != '1')}" if noun else value
