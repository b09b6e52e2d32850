"""The masked-word objective, and what a network trained by it can do."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from hanka.arrays import Array
from hanka.errors import HankaError
from hanka.features.fine_tuned import FineTunedEncoder
from hanka.features.tfidf import least_to_name
from hanka.neural import encoders
from hanka.neural.networks import to_array
from hanka.neural.training_loop import Schedule, begin, best_of, device, train
from hanka.worker import Watch

library: Any = transformers

_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_SMALL = {
    "hidden_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 256,
    "max_position_embeddings": 258,
}
_WORDS, _CHARACTERS = 4_000, 3_000
_TOKENS = 512  # In a batch.
_TOP_LAYERS = 3  # Of a pretrained model, which train and are saved.
_COUNTS = "counts"
_loaded: dict[str, tuple[Any, Any]] = {}


def learn(base: str, texts: list[str], steps: int, seed: int, watch: Watch) -> FineTunedEncoder:
    """Train, and keep the weights that did best on a few of the texts."""
    begin(seed, watch)
    revision, words = (encoders.revision_of("text", base), ()) if base else ("", _vocabulary(texts))
    found = FineTunedEncoder(0, "text", base, revision, 0, words, {}, np.zeros(0))
    tokenizer, network = _build(found)
    rng = np.random.default_rng(seed)
    drawn = [texts[i] for i in rng.permutation(len(texts))[: 200 * steps]]
    rows = _tokens(tokenizer, network, drawn)
    counts = np.bincount(np.concatenate(rows), minlength=network.config.vocab_size) + 0.5
    if base:
        _freeze(network)
    else:  # Start from each token's frequency, which would take many steps to learn.
        shares = torch.tensor(counts / counts.sum(), dtype=torch.float32)
        network.get_output_embeddings().bias.data.copy_(shares.log())
    checking = list(_masked(tokenizer, rows[: min(len(rows) // 10, 100)], np.random.default_rng(0)))
    learning = rows[min(len(rows) // 10, 100) :]
    dealt = chain.from_iterable(_masked(tokenizer, learning, rng, True) for _ in range(steps))
    schedule = Schedule(
        stops=sorted({max(steps * i // 3, 1) for i in (1, 2, 3)}), rate=3e-4 if base else 2e-3,
        decay=0.01, warm_up=max(steps // 15, 1),
    )  # fmt: skip
    stops = train(network, lambda _: _losses(network, *next(dealt)).mean(), schedule, watch)
    best = best_of(stops, lambda net: sum(_losses(net, *batch).sum().item() for batch in checking))
    trained = {name for name, values in network.named_parameters() if values.requires_grad}
    weights = {n: to_array(v.half()) for n, v in best.named_parameters() if n in trained}
    return replace(found, width=network.config.hidden_size, weights=weights | {_COUNTS: counts})


def losses(tuned: FineTunedEncoder, texts: list[str]) -> list[Array]:
    """Give each text's mean loss on the same masks: by the network, and by what it started as."""
    tokenizer, network = _load(tuned)
    rows = [row for row in _tokens(tokenizer, network, texts) if len(row) > 2]
    if len(rows) < 2:
        raise HankaError("Too few of these texts have any words.")
    batches = list(_masked(tokenizer, rows, np.random.default_rng(0)))
    start = _build(replace(tuned, weights={}))[1] if tuned.model else None
    surprise = torch.tensor(-np.log(tuned.weights[_COUNTS] / tuned.weights[_COUNTS].sum()))

    def by_text(rival: Any, shown: Tensor, real: Tensor, hidden: Tensor, truth: Tensor) -> Array:
        each = _losses(rival, shown, real, hidden, truth) if rival else surprise[truth]
        owners = to_array(hidden).nonzero()[0]
        return np.bincount(owners, to_array(each)) / np.bincount(owners)

    with torch.inference_mode():
        return [np.concatenate([by_text(net, *b) for b in batches]) for net in (network, start)]


def guess(
    tuned: FineTunedEncoder, texts: list[str], top: int
) -> list[list[list[tuple[str, float]]]]:
    """List the likeliest tokens for each `[MASK]` of each text."""
    tokenizer, network = _load(tuned)
    found = []
    for text in texts:
        [row] = _tokens(tokenizer, network, [text.replace("[MASK]", tokenizer.mask_token)])
        hidden = (shown := torch.tensor(row[None])) == tokenizer.mask_token_id
        guesses = []
        if hidden.any():
            with torch.inference_mode():
                p = _scores(network, shown, torch.ones_like(hidden), hidden).softmax(-1)
                p[:, tokenizer.all_special_ids] = 0
            for shares, tokens in zip(*p.topk(min(top, p.shape[1])), strict=True):
                words = (tokenizer.decode([t]).strip().removeprefix("##") for t in tokens.tolist())
                guesses.append(list(zip(words, shares.tolist(), strict=True)))
        found.append(guesses)
    return found


def embed(tuned: FineTunedEncoder, texts: Sequence[str]) -> Array:
    """Add up each text's tokens, at length 1."""
    tokenizer, network = _load(tuned)
    batches = (texts[i : i + 64] for i in range(0, len(texts), 64))
    base = network.base_model
    return np.concatenate([encoders.pool(tuned, tokenizer, base, batch) for batch in batches])


def _scores(network: Any, shown: Tensor, real: Tensor, hidden: Tensor) -> Tensor:
    """Score the vocabulary at the hidden places alone, which saves a third of the work."""
    shown, real, hidden = (part.to(network.device) for part in (shown, real, hidden))
    last = network.get_output_embeddings()
    with last.register_forward_pre_hook(lambda _, given: given[0][hidden]):
        scores: Tensor = network(input_ids=shown, attention_mask=real).logits
    return scores if scores.ndim == 2 else scores[hidden]  # MobileBERT never calls that layer.


def _losses(network: Any, shown: Tensor, real: Tensor, hidden: Tensor, truth: Tensor) -> Tensor:
    scores = _scores(network, shown, real, hidden)
    return torch.nn.functional.cross_entropy(scores, truth.to(scores.device), reduction="none")


def _masked(
    tokenizer: Any, rows: list[Array], rng: np.random.Generator, training: bool = False
) -> Iterator[tuple[Tensor, ...]]:
    """Batch rows of like length, and hide at least one token of each.

    In training, more are hidden, and a fifth of those are shown as they are or as others.
    """
    batches: list[list[Array]] = [[]]
    for i in np.lexsort((rng.random(len(rows)), np.array(list(map(len, rows))))):
        if batches[-1] and len(rows[i]) * (len(batches[-1]) + 1) > _TOKENS:
            batches.append([])
        batches[-1].append(rows[i])
    for batch in (batches[i] for i in rng.permutation(len(batches))):
        lengths = np.array([[len(row)] for row in batch])
        real = (at := np.arange(lengths.max())) < lengths
        truth = np.full(real.shape, tokenizer.pad_token_id)
        truth[real] = np.concatenate(batch)
        lots = np.where((at > 0) & (at < lengths - 1), rng.random(real.shape), 2)
        hidden = (lots < (0.25 if training else 0.15)) | (lots == lots.min(axis=1, keepdims=True))
        fate = rng.random(real.shape) * training
        others = np.where(fate < 0.9, truth, rng.choice(truth[real], real.shape))
        shown = np.where(hidden, np.where(fate < 0.8, tokenizer.mask_token_id, others), truth)
        yield tuple(map(torch.tensor, (shown, real, hidden, truth[hidden])))


def _tokens(tokenizer: Any, network: Any, texts: list[str]) -> list[Array]:
    found = tokenizer(texts, truncation=True, max_length=encoders.most_tokens(network))
    return list(map(np.array, found["input_ids"]))


def _vocabulary(texts: list[str]) -> tuple[str, ...]:
    """Take the commonest words, and the characters that spell the rest. Each kanji is a word."""
    parts = _tokenizer(_SPECIAL).backend_tokenizer
    split = (parts.pre_tokenizer.pre_tokenize_str(parts.normalizer.normalize_str(t)) for t in texts)
    words = Counter(word for text in islice(split, 200_000) for word in dict(text))
    letters = [c for c, _ in Counter("".join(words.elements())).most_common(_CHARACTERS)]
    inner = {c for word in words for c in word[1:]}
    common = [word for word, n in words.most_common(_WORDS) if n >= least_to_name(len(texts))]
    continued = (f"##{c}" for c in letters if c in inner)
    return tuple(dict.fromkeys([*_SPECIAL, *letters, *continued, *common]))


def _tokenizer(vocabulary: Sequence[str]) -> Any:
    # Stripping accents would turn が into か.
    return library.BertTokenizer({w: i for i, w in enumerate(vocabulary)}, strip_accents=False)


def _freeze(network: Any) -> None:
    """Leave the embeddings and the lower layers as they are."""
    layers = network.config.num_hidden_layers
    for name, values in network.named_parameters():
        depth = re.search(r"\.(\d+)\.", name)
        low = "embeddings" in name or (depth and int(depth[1]) < layers - _TOP_LAYERS)
        values.requires_grad_(not low)


def _build(tuned: FineTunedEncoder) -> tuple[Any, Any]:
    if tuned.model:
        tokenizer, network = encoders.pretrained(
            "text", tuned.model, tuned.revision, "AutoModelForMaskedLM", replaced=tuned.weights
        )
    else:
        shape = library.BertConfig(vocab_size=len(tuned.vocabulary), **_SMALL)
        tokenizer, network = _tokenizer(tuned.vocabulary), library.BertForMaskedLM(shape)
    weights = {name: torch.tensor(w) for name, w in tuned.weights.items() if name != _COUNTS}
    try:
        if network.load_state_dict(weights, strict=False).unexpected_keys:
            raise RuntimeError
    except RuntimeError:
        raise HankaError(
            "This language model's weights do not fit its base. Train it again."
        ) from None
    return tokenizer, network.to(device()).eval()


def _load(tuned: FineTunedEncoder) -> tuple[Any, Any]:
    """Keep the last network that was used."""
    if tuned.identity not in _loaded:
        _loaded.clear()
        _loaded[tuned.identity] = _build(tuned)
    return _loaded[tuned.identity]
