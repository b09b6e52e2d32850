"""The model file: a tree of frozen dataclasses, written as JSON and arrays in one zip.

Loading runs no code from the file. It builds only the classes that `tags` lists,
and checks each field against its annotation. A tag and its field names are part of the format:
a new field needs a default, and any other change needs a new `FORMAT` with a migration.
"""

import dataclasses
import json
import math
import os
import types
import typing
import zipfile
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np
import polars as pl
import safetensors
import safetensors.numpy

from hanka.arrays import Array
from hanka.errors import ModelFileError
from hanka.files import FilePath, replacing
from hanka.imports import late
from hanka.messages import Message
from hanka.tags import TAGS

FORMAT = 1
MAX_EXPANSION = 50  # hanka compresses nothing; this leaves room for a file that was zipped again.

_HOLLOW = 500_000  # The most cells that an empty array may have once its zeros are ones.

T = TypeVar("T")
_TAG_OF = {f"hanka.{home}": tag for tag, home in TAGS.items()}
_MESSAGE = {"text": str, "code": str, "fields": dict[str, str]}
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, safetensors.SafetensorError, EOFError, OSError,
    ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError,
    MemoryError, pl.exceptions.PolarsError,
)  # fmt: skip


@cache
def class_of(tag: str) -> type:
    """Import the class that has a tag."""
    module, _, name = TAGS[tag].partition(":")
    found: type = getattr(late(f"hanka.{module}"), name)
    return found


def write(path: FilePath, value: object) -> None:
    """Write `value` atomically. The same value always gives the same bytes."""
    arrays: dict[str, Array] = {}
    manifest = {"hanka": FORMAT, "content": _encode(value, arrays)}
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest, allow_nan=False))
        archive.writestr(zipfile.ZipInfo("arrays.safetensors"), safetensors.numpy.save(arrays))


def size(value: object) -> int:
    """Count the bytes of the arrays that `write` would write."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if dataclasses.is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in saved_fields(value))
    return sum(map(size, value)) if isinstance(value, tuple) else 0


def read(path: FilePath, kind: type[T], check: Callable[[T], object] = lambda _: None) -> T:
    """Read a value of class `kind`. Whatever `check` raises on it counts as damage to the file."""
    if not os.path.isfile(path):
        raise ModelFileError("There is no model file {path}. `hanka fit` writes one.", path=path)
    try:
        with zipfile.ZipFile(path) as archive:
            limit = MAX_EXPANSION * os.path.getsize(path)
            manifest = json.loads(_unpack(archive, "manifest.json", limit))
            if manifest["hanka"] > FORMAT:
                raise ModelFileError(
                    "{path} is in format {found}, and this release reads up to format {format}. "
                    "Upgrade hanka to open it.",
                    path=path, found=manifest["hanka"], format=FORMAT,
                )  # fmt: skip
            arrays = safetensors.numpy.load(_unpack(archive, "arrays.safetensors", limit))
        if any(math.prod(filter(None, a.shape)) > max(a.size, _HOLLOW) for a in arrays.values()):
            raise ValueError("an empty array claims a vast shape")
        value: T = _decode(manifest["content"], kind, arrays)
        check(value)
    except ModelFileError:
        raise
    except PermissionError as error:
        raise ModelFileError(
            "Cannot read {path}: {cause}.", path=path, cause=error.strerror
        ) from error
    except _DAMAGE as error:
        raise ModelFileError(
            "{path} is not a hanka model, or it is damaged. Copy it again, or fit it again.",
            path=path,
        ) from error
    return value


def _unpack(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    member = archive.getinfo(name)
    if member.file_size > limit:
        raise ValueError(f"{name} unpacks to {member.file_size} bytes")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed by a method that cannot be read in bounded pieces")
    with archive.open(member) as stream:
        return stream.read(member.file_size)  # Without a size, a false claim would be inflated.


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    match value:
        case np.ndarray():
            arrays[key := str(len(arrays))] = np.ascontiguousarray(value)
            return {"array": key}
        case np.generic():
            return _encode(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case Message():
            parts = (str(value), value.code, value.fields)
            fields = dict(zip(_MESSAGE, _encode(parts, arrays), strict=True))
            return {"tag": "message", "fields": fields}
        case None | bool() | int() | float() | str():
            return value
        case tuple():
            return [_encode(item, arrays) for item in value]
        case dict():
            return {"items": {key: _encode(item, arrays) for key, item in value.items()}}
    fields = {f.name: _encode(getattr(value, f.name), arrays) for f in saved_fields(value)}
    return {"tag": _TAG_OF[f"{value.__module__}:{type(value).__name__}"], "fields": fields}


def saved_fields(value: Any) -> list[dataclasses.Field[Any]]:
    """Leave out the fields that take no part in comparing: they are for one process only."""
    return [field for field in dataclasses.fields(value) if field.compare]


def _decode(node: Any, hint: Any, arrays: dict[str, Array]) -> Any:
    value: Any
    match node:
        case {"array": key}:
            value = arrays[key]
        case {"float": text}:
            value = float(text)
        case {"items": items}:
            keys, inner = typing.get_args(hint)
            value = {_decode(k, keys, arrays): _decode(v, inner, arrays) for k, v in items.items()}
        case {"tag": "message", "fields": fields}:
            value = Message(**{k: _decode(v, _MESSAGE[k], arrays) for k, v in fields.items()})
        case {"tag": tag, "fields": fields}:
            if tag not in TAGS or not set(fields) <= set(hints := _hints(class_of(tag))):
                raise ModelFileError(
                    "This model has a part ({tag}) that this release does not know. Upgrade hanka "
                    "to open it.",
                    tag=repr(str(tag)[:40]),
                )
            value = class_of(tag)(**{k: _decode(v, hints[k], arrays) for k, v in fields.items()})
        case list():
            listed = typing.get_args(hint)[0] if isinstance(hint, types.UnionType) else hint
            value = tuple(_decode(item, typing.get_args(listed)[0], arrays) for item in node)
        case dict():
            raise TypeError("found a part of no known form")
        case _:
            value = node
    vast = hint in (int, float) and isinstance(value, int) and abs(value) >= 2**64
    if vast or not _is_a(value, hint):
        raise TypeError(f"found {type(value).__name__} where {hint} belongs")
    return value


@cache
def _hints(cls: type) -> dict[str, Any]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in saved_fields(cls)}


def _is_a(value: object, hint: Any) -> bool:
    origin = typing.get_origin(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_is_a(value, option) for option in typing.get_args(hint))
    if origin is typing.Annotated:  # With the values that it may take.
        return _is_a(value, hint.__origin__) and value in hint.__metadata__[0]
    if origin is typing.Literal:
        return value in typing.get_args(hint)
    if hint == Array:
        return isinstance(value, np.ndarray)
    return isinstance(value, (int, float) if hint is float else origin or hint)
