"""Photos as a table of paths: a folder of class folders, or a column that names files."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import FileError
from hanka.files import FilePath
from hanka.messages import message
from hanka.table.raw import RawTable, Reading, origin_of

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")
PATH, LABEL = "photo", "label"


def read_photos(path: Path, files: list[Path], reading: Reading) -> RawTable:
    """List the photos among the `files` at a path, with the first folder of each as its label."""
    root = path if path.is_dir() else path.parent
    found = [file.relative_to(root) for file in files if file.suffix.lower() in SUFFIXES]
    if not found:
        raise FileError(
            "{path} is a folder with no photos, Parquet files or parts. Give a file.", path=path
        )
    labels = [file.parts[0] if len(file.parts) > 1 else None for file in found]
    try:
        frame = pl.DataFrame(
            {PATH: [file.as_posix() for file in found], LABEL: labels},
            {PATH: pl.String, LABEL: pl.String},
        )
    except (UnicodeError, TypeError):
        raise FileError("A name under {path} is not valid Unicode. Rename it.", path=path) from None
    others = len(files) - len(found)
    notes = (message("reading.not_photos", n=others),) if others else ()
    return RawTable(
        frame=frame,
        reading=reading,
        origin=origin_of(path.resolve().name, "photos"),
        notes=notes,
        folder=root,
        target=LABEL if path.is_dir() else None,
    )


def locate(cells: pl.Series, table: RawTable) -> pl.Series:
    """Find each photo, from the folder of the table's file. A blank stays empty."""
    paths = []
    for row, cell in enumerate(cells.cast(pl.String)):
        path = (table.folder / cell.replace("\\", "/")).absolute() if cell else ""
        if path and not os.path.isfile(path):
            raise FileError(
                "There is no photo {path}, which {row} names.", path=path, row=table.where(row)
            )
        paths.append(str(path))
    return pl.Series(cells.name, paths, pl.String)


def digest(path: str) -> str:
    """Hash a photo's content, so that a copy under another name is known."""
    try:
        with open(path, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise FileError(
            "Cannot read the photo {path}: {cause}.", path=path, cause=error.strerror
        ) from None


def opened(path: FilePath) -> Any:
    """Decode a photo: upright, in RGB, and white where it is transparent."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as photo:
            photo.draft("RGB", (448, 448))  # A large JPEG is decoded at a fraction of its size.
            upright = ImageOps.exif_transpose(photo)
            if upright.mode[0] in "IF":
                upright = Image.fromarray(_eight_bits(np.asarray(upright, float)))
            white = Image.new("RGBA", upright.size, "white")
            return Image.alpha_composite(white, upright.convert("RGBA")).convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise FileError(
            "Cannot read the photo {path} ({kind}). Replace or remove it.",
            path=path, kind=type(error).__name__,
        ) from None  # fmt: skip


def _eight_bits(grey: Array) -> Array:
    """Scale by the narrowest usual range that holds the values. Pillow would clip them to 255."""
    grey = np.nan_to_num(grey, posinf=0, neginf=0)
    grey = grey - min(grey.min(), 0)
    tops = (top for top in (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**16 - 1) if top >= grey.max())
    return np.asarray(np.round(grey * 255 / next(tops, grey.max())), np.uint8)
