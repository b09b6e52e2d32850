"""Whatever a model file can hold."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from hanka import archive
from hanka.errors import OptionError
from hanka.features.pretrained import Embedding
from hanka.files import FilePath
from hanka.forking import fork_safe

TRIAL_ROWS = 7  # Enough for an array of the wrong shape not to broadcast by luck.


class Saved(ABC):
    """A model of any kind."""

    def save(self, path: FilePath) -> None:
        """Write the model to one file. A failure leaves any older file as it was."""
        archive.write(path, self)

    @abstractmethod
    def check(self) -> None:
        """Try the model, so that parts that do not fit together fail now, as a damaged file."""

    def embedding(self) -> Embedding:
        """Lend what it has learned to `fit`."""
        raise OptionError("Only an autoencoder or a masked language model can embed.")


@fork_safe
def load(path: FilePath) -> Any:
    """Open a model file, as the `Model`, `Autoencoder`, `DQN` or other that wrote it.

    Nothing in the file is run as code.

    Raises
    ------
    HankaError
        If the file is missing, damaged, or from a newer release.

    Returns
    -------
    Model, or another kind of model
        Of the class that was saved.
    """
    return archive.read(path, Saved, _tried)  # type: ignore[type-abstract]


def _tried(model: Saved) -> None:
    with np.errstate(all="ignore"):
        model.check()
