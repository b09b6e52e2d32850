"""Tiny encoders with random weights. The tests call these in hanka's worker."""

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "awful", "superb", "food"]
SIZE = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}
TEXT, PHOTO = SIZE | {"vocab_size": 8}, SIZE | {"image_size": 32, "patch_size": 16}
TOWERS = {"text_config": TEXT | {"eos_token_id": 3}, "vision_config": PHOTO}
NARROW = {"embedding_size": 16, "intra_bottleneck_size": 16, "num_feedforward_networks": 1}
KINDS = {
    "text": ("BertForMaskedLM", TEXT),
    "photo": ("ViTModel", PHOTO),
    "headless": ("BertModel", TEXT),
    "mobile": ("MobileBertForMaskedLM", TEXT | NARROW),
    "t5": ("T5EncoderModel", {"vocab_size": 8, "d_model": 32, "d_ff": 32, "num_layers": 1}),
    "clip": ("CLIPModel", TOWERS),
    "siglip": ("SiglipModel", TOWERS),
    "swin": ("SwinModel", {"embed_dim": 6, "depths": [1, 1], "window_size": 2, "image_size": 32}),
}


def write(folder, name):
    """Write one of `KINDS` in a folder of that name, and give its path."""
    import torch
    import transformers

    torch.manual_seed(0)
    transformers.logging.disable_progress_bar()
    path, kind = folder / name, getattr(transformers, KINDS[name][0])
    kind(kind.config_class(**KINDS[name][1])).save_pretrained(path)
    if name not in ("photo", "swin"):
        tokenizer = transformers.BertTokenizer({word: i for i, word in enumerate(WORDS)})
        tokenizer.save_pretrained(path)
    if name in ("photo", "swin", "clip", "siglip"):
        transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(path)
    return str(path)


def states(path, words):
    """Run a text encoder on some words, with no tokenizer and no padding."""
    import torch
    import transformers

    tokens = torch.tensor([[WORDS.index(word) for word in ["[CLS]", *words, "[SEP]"]]])
    network = transformers.AutoModel.from_pretrained(path)
    return network(tokens).last_hidden_state[0].detach().numpy()


def offline_revision(cache, model):
    from unittest.mock import patch

    from hanka.neural import encoders

    with patch.multiple("huggingface_hub.constants", HF_HUB_CACHE=cache, HF_HUB_OFFLINE=True):
        return encoders.revision_of("text", model)
