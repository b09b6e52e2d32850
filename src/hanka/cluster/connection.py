"""A link to a Dask scheduler, through which each large value is sent once."""

import pickle
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any

import dask
import distributed
import joblib

from hanka.errors import ClusterError, OptionError, quote

PATIENCE = 5  # Seconds to wait for a scheduler, and for its first worker.
_WITHOUT_WORKERS = 60  # Seconds to wait for another, once all have gone.


class Cluster:
    """A scheduler by its address, or a client that stays its owner's to close."""

    def __init__(self, given: Any) -> None:
        if isinstance(given, distributed.Client):
            self.client: Any = given
        elif isinstance(given, str):
            self.client = connect(given)
            weakref.finalize(self, self.client.close)
        else:
            raise OptionError(
                "The cluster should be a scheduler's address or a Dask client, not {value}.",
                value=quote(given),
            )
        self._sent: dict[str, Any] = {}
        self._last: tuple[Any, Any] = None, None
        self._lock = threading.Lock()
        self._check_workers()

    @property
    def workers(self) -> dict[str, Any]:
        """What the scheduler knows of each worker, by its address."""
        try:
            return dict(self.client.sync(self.client.scheduler.identity, n_workers=-1)["workers"])
        except (OSError, AttributeError) as error:
            raise _lost() from error

    def send(self, value: Any) -> Any:
        """Hand a value to the scheduler, which keeps it for any worker that comes or comes back."""
        quiet = {"distributed.admin.large-graph-warning-threshold": 2**62}
        with self._lock, dask.config.set(quiet):
            if value is not self._last[0]:
                if (key := joblib.hash(value)) not in self._sent:
                    packed = distributed.protocol.pickle.dumps(value)
                    self._sent[key] = self.submit(pickle.loads, packed)
                self._last = value, self._sent[key]
            return self._last[1]

    def submit(self, job: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Start a job. If its worker dies, another does it again."""
        try:
            return self.client.submit(job, *arguments, pure=False, **options)
        except distributed.client.ClosedClientError as error:
            raise _lost() from error

    def gather(self, futures: Sequence[Any], meanwhile: Callable[[], None] = lambda: None) -> Any:
        """Wait for results, and raise what any job raised."""
        seen = time.monotonic()
        try:
            while not _done(futures):
                meanwhile()
                seen = time.monotonic() if self.workers else seen
                if time.monotonic() - seen > _WITHOUT_WORKERS:
                    raise ClusterError("Every worker has left the cluster. Start some, and retry.")
            return [future.result() for future in futures]
        except distributed.KilledWorker:
            raise ClusterError(
                "One job has ended several workers, most likely for want of memory. Give them more."
            ) from None
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise _lost() from error

    def _check_workers(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise ClusterError(
                "The cluster has no workers. Start some with `dask worker`."
            ) from None
        except (RuntimeError, OSError, AttributeError) as error:
            raise _lost() from error
        for worker, theirs in self.client.run(version, "hanka", on_error="return").items():
            if theirs != (ours := version("hanka")):
                raise ClusterError(
                    "The worker at {worker} needs hanka {ours}. Install it there.",
                    worker=worker, ours=ours,
                )  # fmt: skip


def connect(address: str, security: Any = None) -> Any:
    """Open a client of one's own."""
    try:
        return distributed.Client(
            address, timeout=PATIENCE, set_as_default=False, security=security
        )
    except TypeError as error:
        if "TLS" not in str(error):
            raise
        raise ClusterError(
            "{address} needs certificates. Set distributed.comm.tls in Dask's configuration, or "
            "give a Client that has them.",
            address=quote(address),
        ) from None
    except (OSError, ValueError, RuntimeError):
        raise ClusterError(
            "No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints.",
            address=quote(address),
        ) from None


def _done(futures: Sequence[Any]) -> bool:
    try:
        for future in futures:
            future.exception(timeout=0.2)
    except TimeoutError:
        return False
    return True


def _lost() -> ClusterError:
    return ClusterError(
        "The link to the cluster's scheduler is lost. Check that it runs, and retry."
    )
