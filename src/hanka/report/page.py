"""One offline HTML page about a model, an evaluation or a diagnosis."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TypeAlias

import jinja2
from markupsafe import escape

from hanka.diagnosis.diagnosis import Diagnosis
from hanka.errors import check_choice, printable
from hanka.evaluation.assessment import Assessment
from hanka.files import FilePath, replacing
from hanka.forecasting.forecaster import Forecaster
from hanka.messages import LANGUAGES, message, term, translate
from hanka.model.model import Model
from hanka.report import unsupervised_text
from hanka.report.blocks import Section
from hanka.report.sections import columns, diagnosis, forecasts, making, results, unsupervised
from hanka.report.summary import Summary, summarise
from hanka.schema.schema import Schema
from hanka.unsupervised.base import Figure, Learner

Result: TypeAlias = Model | Assessment | Diagnosis | Learner

_LONGEST = 5_000  # Characters, which only a cell that is no name comes near.


def write_report(
    result: Result,
    path: FilePath,
    lang: str = "en",
    *,
    schema: Schema | None = None,
    figures: Sequence[Figure] = (),
    command: str = "",
) -> None:
    """Write a report, as one HTML file with no scripts.

    Parameters
    ----------
    result : Model, Assessment or Diagnosis, or a model learned without labels or from rewards
        A model from `fit(..., diagnose=True)` gets every section.
    path : path
    lang : {"en", "ja"}
    schema : Schema, optional
        That of the model behind an `Assessment`, for its target and its columns.
    figures : tuple of Figure, optional
        For a model without labels, what its `evaluate` gave, in place of its own.
    command : str, optional
        How the result was made.
    """
    text = render(result, lang, schema, figures, command)
    with replacing(path) as stream:
        stream.write(text.encode(errors="replace"))


def embedded(result: Result) -> str:
    """Frame the page for a notebook, so that neither's styles reach the other."""
    style = "width: 100%; height: 32rem; border: 0"
    page = escape(render(result))
    return f'<iframe sandbox title="hanka" style="{style}" srcdoc="{page}"></iframe>'


def render(
    result: Result,
    lang: str = "en",
    schema: Schema | None = None,
    figures: Sequence[Figure] = (),
    command: str = "",
) -> str:
    """Fill the template, which escapes all that it is given."""
    check_choice("language", lang, LANGUAGES)
    if isinstance(result, Learner):
        figures = figures or result.figures or [result.bound]
        title: str = result.title
        summary = unsupervised_text.summarise(result, figures)
        sections = list(unsupervised.of_learner(result, figures))
    else:
        title, summary, sections = _supervised(result, schema)
    sections.append(making.to_reproduce(command, result if isinstance(result, Model) else None))

    def say(text: str) -> str:
        return printable(translate(text, lang)[:_LONGEST])

    return _template().render(lang=lang, say=say, title=title, summary=summary, sections=sections)


def _supervised(
    result: Model | Assessment | Diagnosis, schema: Schema | None
) -> tuple[str, Summary, list[Section]]:
    model = result if isinstance(result, Model) else None
    found = result if isinstance(result, Assessment) else result.assessment
    diagnosed = result if isinstance(result, Diagnosis) else model.diagnosis if model else None
    schema = schema if isinstance(result, Assessment) else result.schema
    title: str = term("Diagnosis of a generator" if diagnosed else "Evaluation on new rows")
    if schema:
        title = message("page.predicting", target=", ".join(schema.target.names))
    sections = [*_sections(found, model, diagnosed), making.of_data(found, schema, model)]
    return title, summarise(found, schema, model, diagnosed), sections


def _sections(
    found: Assessment, model: Model | None, diagnosed: Diagnosis | None
) -> Iterator[Section]:
    """Give the sections on the held-out rows, and then those on the training rows."""
    held_out, training = results.measured(found), message("page.relative")
    if isinstance(model, Forecaster):
        yield forecasts.of_series(model)
    yield from results.of_assessment(found, model.objective if model else found.task, model)
    if len(found.steps) > 1:
        yield forecasts.of_steps(found, held_out)
    yield from columns.of_importance(
        found.importance, message("page.one_fold" if model else "page.sample")
    )
    if diagnosed:
        yield from diagnosis.of_diagnosis(diagnosed, training)
    if model:
        yield from making.of_methods(model, held_out if found.steps else training)


@cache
def _template() -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("hanka.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"kind": lambda block: type(block).__name__, "term": term}
    return pages.get_template("page.html")
