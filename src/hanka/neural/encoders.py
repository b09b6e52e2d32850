"""Pretrained encoders. Only safetensors weights are loaded, and no remote code."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from PIL import Image

from hanka.errors import HankaError, first_line, quote
from hanka.features.pretrained import MOST_TOKENS, Encoder, Pooling
from hanka.io import photos
from hanka.messages import term
from hanka.neural.networks import to_array
from hanka.neural.training_loop import device
from hanka.worker import fills_the_gpu

_BATCH = {"text": 64, "photo": 16}
_UNUSED = ("pooler.", "mask_token")  # Weights that a model may lack.


def describe(role: Any, model: str) -> Encoder:
    """Find a model's revision, how it reads a text, and the length of its vectors."""
    found = Encoder(0, role, model, revision := revision_of(role, model), 0)
    example = "a" if role == "text" else Image.new("RGB", (224, 224))
    with _refusing(role, model):
        loaded = _load(role, model, revision)
        found = _as_declared(found) if role == "text" else found
        return replace(found, width=pool(found, *loaded, [example]).shape[1])


def encode(encoder: Encoder, cells: Sequence[str]) -> np.ndarray:
    """Embed texts, or the photos at some paths."""
    role, model, revision = encoder.role, encoder.model, encoder.revision
    batches = (cells[i : i + _BATCH[role]] for i in range(0, len(cells), _BATCH[role]))
    opened = (batch if role == "text" else list(map(photos.opened, batch)) for batch in batches)
    _check_unchanged(role, model, revision)
    return np.concatenate([pool(encoder, *_load(role, model, revision), some) for some in opened])


def _as_declared(encoder: Encoder) -> Encoder:
    """Follow the files that Sentence Transformers keeps beside a model."""
    pooling = _settings(encoder, "1_Pooling/config.json")
    flagged = (key.split("_")[2] for key, on in pooling.items() if "_mode_" in key and on)
    modes = {*flagged, *np.ravel(pooling.get("pooling_mode", []))}
    length = _settings(encoder, "sentence_bert_config.json").get("max_seq_length")
    usage = _settings(encoder, "config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in (usage.get("prompts") or {}).items() if text}
    names = [(usage.get("default_prompt_name") or "").lower(), "classification"]
    if prompts.keys() & {"document", "passage"}:  # Then it has seen no text without a prompt.
        names.append("query")
    return replace(
        encoder,
        pooling=next((mode for mode in get_args(Pooling) if mode in modes), "mean"),
        tokens=min(length or MOST_TOKENS, MOST_TOKENS),
        prompt=next((prompts[name] for name in names if name in prompts), ""),
    )


def _settings(encoder: Encoder, name: str) -> dict[str, Any]:
    """Read one of a model's JSON files, if it is there."""
    path = Path(encoder.model, name)
    try:
        if not os.path.isdir(encoder.model):
            path = Path(hf_hub_download(encoder.model, name, revision=encoder.revision))
        return dict(json.loads(path.read_bytes()))
    except (EntryNotFoundError, FileNotFoundError):
        return {}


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
        raise HankaError(
            "The encoder in {model} has changed since this model was fitted.", model=model
        )


def pool(encoder: Encoder, prepare: Any, network: Any, batch: Sequence[Any]) -> np.ndarray:
    """Embed one batch, at length 1. Saved models and the cache rely on this staying as it is."""
    with torch.inference_mode():
        if encoder.role == "text":
            pooled = _of_texts(encoder, prepare, network, [encoder.prompt + t for t in batch])
        else:
            pooled = _of_photos(prepare, network, list(batch))
        return to_array(torch.nn.functional.normalize(pooled.float()))


def most_tokens(network: Any) -> int:
    """Say how much of a text can be read."""
    return int(min(MOST_TOKENS, getattr(network.config, "max_position_embeddings", np.inf) - 2))


def _has_two_towers(network: Any) -> bool:
    """Say whether it reads both texts and photos, as CLIP does."""
    return hasattr(network, "get_text_features")


def _of_texts(encoder: Encoder, prepare: Any, network: Any, texts: list[str]) -> Any:
    """Make one vector of each text's tokens."""

    def read(padding: str, limit: int) -> Any:
        cut = {"truncation": True, "max_length": min(limit, encoder.tokens)}
        return prepare(texts, padding=padding, return_tensors="pt", **cut).to(network.device)

    if _has_two_towers(network):  # SigLIP reads the last place, so the padding must not vary.
        tokens = read("max_length", network.config.text_config.max_position_embeddings)
        return network.get_text_features(**tokens).pooler_output
    tokens = read("longest", most_tokens(network))
    states, real = network(**tokens).last_hidden_state, tokens["attention_mask"][..., None]
    if encoder.pooling == "max":
        return states.masked_fill(real == 0, -torch.inf).amax(1)
    place = real.cumsum(1) * real  # From 1, on whichever side the padding is.
    last = place == place.amax(1, keepdim=True)
    weights = {"mean": real, "weightedmean": place, "cls": place == 1, "lasttoken": last}
    return (states * weights[encoder.pooling]).sum(1)


def _of_photos(prepare: Any, network: Any, photos: list[Any]) -> Any:
    """Take a transformer's first token and its mean patch, over the last four layers."""
    crop, unit = getattr(prepare, "crop_size", None), torch.nn.functional.normalize
    whole = {"size": dict(crop), "do_center_crop": False} if crop else {}  # Keep the edges.
    pixels = prepare(photos, return_tensors="pt", **whole).to(network.device)
    if _has_two_towers(network):
        return network.get_image_features(**pixels).pooler_output
    found = network(**pixels, output_hidden_states=True)
    if found.last_hidden_state.ndim != 3 or len({h.shape for h in found.hidden_states[-4:]}) > 1:
        return found.pooler_output.flatten(1)  # Layers that shrink: convolutions, or Swin's.
    normalise = getattr(network, "layernorm", torch.nn.Identity())
    layers = normalise(torch.stack(found.hidden_states[-4:]))
    parts = (layers[:, :, 0], layers[:, :, 1:].mean(2))
    return torch.hstack([unit(unit(part, dim=2).sum(0)) for part in parts])


def pretrained(
    role: str, model: str, revision: str, kind: str = "AutoModel", replaced: Collection[str] = ()
) -> tuple[Any, Any]:
    """Load a model's tokenizer or image processor, and its network.

    It is refused if a weight is missing that is not about to be `replaced`.
    """
    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    _check_unchanged(role, model, revision)
    where = {"revision": revision, "trust_remote_code": False}
    with _refusing(role, model):
        reader = library.AutoTokenizer if role == "text" else library.AutoImageProcessor
        whole, report = getattr(library, kind).from_pretrained(
            model, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **where
        )
        network = whole.get_encoder() if "t5" in whole.config.model_type else whole
        _check_complete(model, whole, network, set(report["missing_keys"]) - set(replaced))
        return reader.from_pretrained(model, **where), network.to(device()).eval()


def _check_complete(model: str, whole: Any, used: Any, absent: set[str]) -> None:
    """Refuse what the library would draw at random, and otherwise in each process."""
    needed = set(used.parameters())
    names = (name for name, values in whole.named_parameters() if values in needed)
    missing = [n for n in names if n in absent and not any(part in n for part in _UNUSED)]
    if not missing:
        return
    body = set(whole.base_model.parameters())
    if not any(whole.get_parameter(name) in body for name in missing):
        raise HankaError(
            "{model} has no head that guesses masked words. Give a masked language model as the "
            "base, or 'scratch'.",
            model=quote(model),
        )
    raise HankaError(
        "{model} lacks {n:weight}, such as {example}. Save it again with save_pretrained, or "
        "choose another model.",
        model=quote(model), n=len(missing), example=quote(missing[0]),
    )  # fmt: skip


_load = lru_cache(maxsize=2)(pretrained)


@contextmanager
def _refusing(role: str, model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, HankaError) or fills_the_gpu(error):
            raise
        cause = first_line(error)[:200]
        raise HankaError(
            "Cannot use {model} as a {role} encoder: {kind}: {cause}",
            model=quote(model), role=term(role), kind=type(error).__name__, cause=cause,
        ) from None  # fmt: skip
