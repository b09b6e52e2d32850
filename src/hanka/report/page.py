"""One offline HTML page about a model, an evaluation or a diagnosis."""

from functools import partial
from importlib.metadata import version
from typing import Any, TypeAlias

import jinja2
import numpy as np
from markupsafe import escape

from hanka.diagnosis.advice import EVIDENCE
from hanka.diagnosis.diagnosis import Diagnosis
from hanka.errors import check_choice, printable
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.held_out import HeldOut
from hanka.files import FilePath, replacing
from hanka.forecasting.forecaster import Forecaster
from hanka.messages import LANGUAGES
from hanka.model.model import Model
from hanka.report import decisions, forecast_plots, forecast_text, plots
from hanka.report.formatting import figure, percent
from hanka.report.translations import translate
from hanka.schema.schema import Schema
from hanka.tasks.metrics import METRICS
from hanka.tasks.task import Task
from hanka.theory.forecast import TIMES

Result: TypeAlias = Model | Assessment | Diagnosis

_MOST_CLASSES = 12
_LIBRARIES = ("hanka", "numpy", "scikit-learn", "lightgbm")


def write_report(
    result: Result,
    path: FilePath,
    lang: str = "en",
    *,
    schema: Schema | None = None,
    command: str = "",
) -> None:
    """Write a report.

    Parameters
    ----------
    result : Model, Assessment or Diagnosis
        A model from `fit(..., diagnose=True)` gets every section.
    lang : {"en", "ja"}
    schema : Schema, optional
        That of the model behind an `Assessment`, for its target and its columns.
    command : str, optional
        How the result was made.
    """
    text = render(result, lang, schema, command)
    with replacing(path) as stream:
        stream.write(text.encode(errors="replace"))


def embedded(result: Result) -> str:
    """Frame the page for a notebook, so that neither's styles reach the other."""
    style = "width: 100%; height: 32rem; border: 0; background: white"
    page = escape(render(result))
    return f'<iframe sandbox title="hanka" style="{style}" srcdoc="{page}"></iframe>'


def render(
    result: Result, lang: str = "en", schema: Schema | None = None, command: str = ""
) -> str:
    """Fill the template, which escapes all that it is given."""
    check_choice("language", lang, LANGUAGES)
    say = partial(translate, language=lang)
    model = result if isinstance(result, Model) else None
    assessment = result if isinstance(result, Assessment) else result.assessment
    diagnosis = result if isinstance(result, Diagnosis) else model.diagnosis if model else None
    schema = schema if isinstance(result, Assessment) else result.schema
    # A model's charts come from its training rows, so that looking at them spends no sealed ones.
    rows = (model.cross_validation if model else assessment).held_out
    task = model.objective if model else assessment.task

    libraries = (f"{name} {version(name)}" for name in _LIBRARIES)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("hanka.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"say": say, "plain": lambda value: printable(str(value))[:300]}
    return pages.get_template("page.html").render(
        lang=lang, say=say, figure=figure, percent=percent, metrics=METRICS, decisions=decisions,
        plots=plots, evidence=EVIDENCE, command=command, schema=schema, model=model, task=task,
        assessment=assessment, diagnosis=diagnosis, rows=rows, multiples=TIMES,
        forecaster=result if isinstance(result, Forecaster) else None,
        forecast_plots=forecast_plots, forecast_text=forecast_text,
        origin=model.training.origin if model else diagnosis.origin if diagnosis else "",
        confusion=_confusion(rows, task) if rows and task else None, versions=", ".join(libraries),
    )  # fmt: skip


def _confusion(rows: HeldOut, task: Task) -> dict[str, Any] | None:
    if (counts := task.confusion(rows.truth, rows.predicted)) is None:
        return None
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return {
        "names": [task.outputs[i] for i in shown],
        "cells": [[(int(counts[i, j]), float(shares[i, j])) for j in shown] for i in shown],
        "cut": len(counts) > len(shown),
    }
