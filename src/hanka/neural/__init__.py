"""Networks and their training, on PyTorch. Only the process of `hanka.worker` imports these."""
