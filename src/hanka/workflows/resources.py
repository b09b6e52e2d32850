"""What the options name outside the table: a clock, cores, a cluster, extras, a saved encoder."""

import math
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

from hanka.deadline import NEVER, Deadline
from hanka.errors import OptionError
from hanka.files import FilePath
from hanka.imports import late, require
from hanka.learners.registry import find_families, listed
from hanka.messages import term
from hanka.model.persistence import Saved, load
from hanka.options import WITHOUT_PYTORCH, Options
from hanka.runner.threads import Runner, running
from hanka.tasks.inference import stated_task

Embed: TypeAlias = bool | FilePath | Saved


@dataclass(frozen=True)
class Resources:
    """The time and the machines that a job may use."""

    deadline: Deadline
    n_jobs: int | None
    cluster: Any = None
    """A `Cluster`, which only those who ask for one import."""

    @classmethod
    def of(cls, options: Options) -> Self:
        """Start the clock, and connect to any cluster."""
        resources = cls(Deadline(options.time_limit or math.inf), options.n_jobs)
        if options.cluster is None:
            return resources
        require("cluster", "A cluster needs Dask, which is")
        return replace(resources, cluster=late("hanka.cluster.connection").Cluster(options.cluster))

    def runner(self, deadline: Deadline = NEVER, **more: Any) -> AbstractContextManager[Runner]:
        """Lend the cores that were asked for, and any cluster."""
        if self.cluster:
            more["kind"] = partial(late("hanka.cluster.runner").ClusterRunner, self.cluster)
        return running(self.n_jobs, deadline, **more)

    def search_runner(self, options: Options) -> AbstractContextManager[Runner]:
        """Lend one that heeds Ctrl-C, and stops early enough to keep the time limit."""
        deadline = self.deadline.share(0.5) if options.compact else self.deadline
        return self.runner(deadline.for_search(options.effort == "best"), interruptible=True)


def resolve(options: Options) -> Options:
    """Look up what the options name, so that a mistake is found before any work is done."""
    stated_task(options)
    find_families(options.learners)
    options = replace(options, learners=listed(options.learners) or None)
    if isinstance(options.folds, str) and not options.fold_count:
        options = replace(options, roles={**(options.roles or {}), options.folds: "ignore"})
    for method in options.methods or ():
        if method not in WITHOUT_PYTORCH:
            require("neural", term("{name} needs PyTorch, which is", name=method))
    if isinstance(embed := options.embed, str | os.PathLike):
        embed = os.fspath(embed)
        embed = load(embed) if embed.endswith(".hanka") or os.path.isfile(embed) else embed
    if isinstance(embed, Saved) and options.directions:
        raise OptionError(
            "An embedding of the columns keeps to no direction. Leave out one of them."
        )
    return replace(options, embed=embed.embedding() if isinstance(embed, Saved) else embed)
