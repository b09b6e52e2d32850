"""What runs in the encoder's process. Only safetensors weights are loaded, and no remote code."""

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from hanka.errors import FileError, HankaError, quote

_BATCH = {"text": 64, "photo": 16}
_MOST_TOKENS = 256


def describe(role: str, model: str) -> tuple[str, int]:
    """Find a model's revision, and the length of its vectors."""
    from PIL import Image

    try:
        revision = _revision(model)
        example = "a" if role == "text" else Image.new("RGB", (224, 224))
        return revision, int(_vectors(role, model, revision, [example]).shape[1])
    except HankaError:
        raise
    except Exception as error:
        raise _refusal(role, model, error) from None


def encode(role: str, model: str, revision: str, cells: Sequence[str]) -> np.ndarray:
    """Embed texts, or the photos at some paths."""
    if os.path.isdir(model) and _revision(model) != revision:
        raise HankaError(f"The encoder in {model} has changed since this model was fitted.")
    batches = (cells[i : i + _BATCH[role]] for i in range(0, len(cells), _BATCH[role]))
    opened = (batch if role == "text" else list(map(_open, batch)) for batch in batches)
    return np.concatenate([_vectors(role, model, revision, batch) for batch in opened])


def _revision(model: str) -> str:
    """Name a commit on the hub, or the state of a folder's weights."""
    if os.path.isdir(model):
        found = hashlib.sha1(usedforsecurity=False)
        for path in sorted(Path(model).glob("*.safetensors")):
            with path.open("rb") as stream:
                hashlib.file_digest(stream, lambda: found)
        return found.hexdigest()
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, "config.json")).parent.name


def _vectors(role: str, model: str, revision: str, batch: Sequence[Any]) -> np.ndarray:
    """Embed one batch, at length 1. Saved models and the cache rely on this staying as it is."""
    import torch

    prepare, network = _load(role, model, revision)
    with torch.inference_mode():
        pooled = (_of_texts if role == "text" else _of_photos)(prepare, network, list(batch))
        return np.asarray(torch.nn.functional.normalize(pooled.float()).cpu().numpy())


def _of_texts(prepare: Any, network: Any, texts: list[str]) -> Any:
    """Add up the tokens."""
    limit = min(_MOST_TOKENS, network.config.max_position_embeddings - 2)
    tokens = prepare(texts, padding=True, truncation=True, max_length=limit, return_tensors="pt")
    states = network(**tokens.to(network.device)).last_hidden_state
    return (states * tokens["attention_mask"][..., None]).sum(1)


def _of_photos(prepare: Any, network: Any, photos: list[Any]) -> Any:
    """Take a transformer's first token and its mean patch, over the last four layers."""
    import torch

    crop, unit = getattr(prepare, "crop_size", None), torch.nn.functional.normalize
    whole = {"size": dict(crop), "do_center_crop": False} if crop else {}  # Keep the edges.
    pixels = prepare(photos, return_tensors="pt", **whole).to(network.device)
    found = network(**pixels, output_hidden_states=True)
    if found.last_hidden_state.ndim != 3:  # A convolutional network.
        return found.pooler_output.flatten(1)
    layers = getattr(network, "layernorm", torch.nn.Identity())(
        torch.stack(found.hidden_states[-4:])
    )
    parts = (layers[:, :, 0], layers[:, :, 1:].mean(2))
    return torch.hstack([unit(unit(part, dim=2).sum(0)) for part in parts])


@lru_cache(maxsize=2)
def _load(role: str, model: str, revision: str) -> tuple[Any, Any]:
    import torch
    import transformers

    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    where = {"revision": revision, "trust_remote_code": False}
    try:
        prepare = (
            library.AutoTokenizer if role == "text" else library.AutoImageProcessor
        ).from_pretrained(model, **where)
        network = library.AutoModel.from_pretrained(
            model, use_safetensors=True, dtype=torch.float32, **where
        )
    except Exception as error:
        raise _refusal(role, model, error) from None
    return prepare, network.to(torch.accelerator.current_accelerator(True) or "cpu").eval()


def _open(path: str) -> Any:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as photo:
            photo.draft("RGB", (448, 448))  # A large JPEG is decoded at a fraction of its size.
            upright = ImageOps.exif_transpose(photo)
            if upright.mode.startswith("I;16"):
                upright = upright.point(lambda value: value / 256)
            white = Image.new("RGBA", upright.size, "white")
            return Image.alpha_composite(white, upright.convert("RGBA")).convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise FileError(
            f"Cannot read the photo {path} ({type(error).__name__}). Replace or remove it."
        ) from None


def _refusal(role: str, model: str, error: Exception) -> HankaError:
    cause = str(error).strip().partition("\n")[0][:200]
    return HankaError(
        f"Cannot use {quote(model)} as a {role} encoder: {type(error).__name__}: {cause}"
    )
