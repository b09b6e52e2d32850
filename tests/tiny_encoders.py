"""Write a tiny text encoder and a tiny photo encoder, with random weights, into a folder."""

import sys
from pathlib import Path

if __name__ == "__main__":
    import torch
    import transformers

    torch.manual_seed(0)
    text, photo = (Path(sys.argv[1], name) for name in ("text", "photo"))
    size = {
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
    }
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "awful", "superb", "food"]
    transformers.BertTokenizer({word: i for i, word in enumerate(words)}).save_pretrained(text)
    transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=8, **size)).save_pretrained(
        text
    )
    transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(photo)
    transformers.ViTModel(transformers.ViTConfig(image_size=32, **size)).save_pretrained(photo)
