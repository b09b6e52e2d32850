"""Pretrained encoders. Only safetensors weights are loaded, and no remote code."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image

from hanka.errors import HankaError, quote
from hanka.io import photos
from hanka.neural.networks import to_array
from hanka.neural.training_loop import device

_BATCH = {"text": 64, "photo": 16}
_MOST_TOKENS = 256


def describe(role: str, model: str) -> tuple[str, int]:
    """Find a model's revision, and the length of its vectors."""
    revision = revision_of(role, model)
    example = "a" if role == "text" else Image.new("RGB", (224, 224))
    with _refusing(role, model):
        return revision, int(pool(role, *_load(role, model, revision), [example]).shape[1])


def encode(role: str, model: str, revision: str, cells: Sequence[str]) -> np.ndarray:
    """Embed texts, or the photos at some paths."""
    batches = (cells[i : i + _BATCH[role]] for i in range(0, len(cells), _BATCH[role]))
    opened = (batch if role == "text" else list(map(photos.opened, batch)) for batch in batches)
    _check_unchanged(role, model, revision)
    return np.concatenate([pool(role, *_load(role, model, revision), batch) for batch in opened])


def revision_of(role: str, model: str) -> str:
    """Name a commit on the hub, or the state of a folder's weights."""
    if not os.path.isdir(model):
        with _refusing(role, model):
            return Path(hf_hub_download(model, "config.json")).parent.name
    found = hashlib.sha1(usedforsecurity=False)
    for path in sorted(Path(model).glob("*.safetensors")):
        with path.open("rb") as stream:
            hashlib.file_digest(stream, lambda: found)
    return found.hexdigest()


def _check_unchanged(role: str, model: str, revision: str) -> None:
    if os.path.isdir(model) and revision_of(role, model) != revision:
        raise HankaError(f"The encoder in {model} has changed since this model was fitted.")


def pool(role: str, prepare: Any, network: Any, batch: Sequence[Any]) -> np.ndarray:
    """Embed one batch, at length 1. Saved models and the cache rely on this staying as it is."""
    with torch.inference_mode():
        pooled = (_of_texts if role == "text" else _of_photos)(prepare, network, list(batch))
        return to_array(torch.nn.functional.normalize(pooled.float()))


def most_tokens(network: Any) -> int:
    """Say how much of a text is read."""
    return int(min(_MOST_TOKENS, network.config.max_position_embeddings - 2))


def _of_texts(prepare: Any, network: Any, texts: list[str]) -> Any:
    """Add up the tokens."""
    limit = most_tokens(network)
    tokens = prepare(texts, padding=True, truncation=True, max_length=limit, return_tensors="pt")
    states = network(**tokens.to(network.device)).last_hidden_state
    return (states * tokens["attention_mask"][..., None]).sum(1)


def _of_photos(prepare: Any, network: Any, photos: list[Any]) -> Any:
    """Take a transformer's first token and its mean patch, over the last four layers."""
    crop, unit = getattr(prepare, "crop_size", None), torch.nn.functional.normalize
    whole = {"size": dict(crop), "do_center_crop": False} if crop else {}  # Keep the edges.
    pixels = prepare(photos, return_tensors="pt", **whole).to(network.device)
    found = network(**pixels, output_hidden_states=True)
    if found.last_hidden_state.ndim != 3:  # A convolutional network.
        return found.pooler_output.flatten(1)
    normalise = getattr(network, "layernorm", torch.nn.Identity())
    layers = normalise(torch.stack(found.hidden_states[-4:]))
    parts = (layers[:, :, 0], layers[:, :, 1:].mean(2))
    return torch.hstack([unit(unit(part, dim=2).sum(0)) for part in parts])


def pretrained(role: str, model: str, revision: str, kind: str = "AutoModel") -> tuple[Any, Any]:
    """Load a model's tokenizer or image processor, and its network."""
    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    _check_unchanged(role, model, revision)
    where = {"revision": revision, "trust_remote_code": False}
    with _refusing(role, model):
        reader = library.AutoTokenizer if role == "text" else library.AutoImageProcessor
        load = getattr(library, kind).from_pretrained
        network = load(model, use_safetensors=True, dtype=torch.float32, **where)
        return reader.from_pretrained(model, **where), network.to(device()).eval()


_load = lru_cache(maxsize=2)(pretrained)


@contextmanager
def _refusing(role: str, model: str) -> Iterator[None]:
    try:
        yield
    except HankaError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise HankaError(
            f"Cannot use {quote(model)} as a {role} encoder: {type(error).__name__}: {cause}"
        ) from None
