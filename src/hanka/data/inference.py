"""Decide from training rows what every column means."""

from hanka.data.examples import PICKED, PICKED_ROW, Examples
from hanka.errors import ColumnError, quote, some
from hanka.features.pretrained import Embedding
from hanka.messages import Notice, joined, term
from hanka.options import Options
from hanka.schema import candidates
from hanka.schema.columns import CategoryColumn, LeftOut, NumberColumn, PhotoColumn
from hanka.schema.inference import infer_columns, may_be_personal, with_spellings, with_words
from hanka.schema.roles import given_roles
from hanka.schema.schema import Schema
from hanka.table.missing import spellings
from hanka.table.raw import RawTable
from hanka.tasks.inference import infer_target, stated_task


def infer_schema(
    examples: Examples, options: Options, labels: RawTable | None = None, words: bool = True
) -> tuple[Schema, list[Notice]]:
    """Describe the target and the columns, with notices of what was odd in them.

    If the examples are a sample, `labels` has the targets of all the training rows. Without
    `words`, no category is also read as text.
    """
    table, targets, design, embed = examples.table, examples.targets, examples.design, options.embed
    roles = given_roles(table, options.roles, options.ignore)
    if clash := [name for name in targets if name in design.names or name in roles]:
        raise ColumnError(
            "{clash} is the target, so it can have no other role. --task sets its type.",
            clash=some(clash),
        )
    also, task = None, stated_task(options, len(targets))
    if design.candidates is not None and examples.unlabelled:
        also = candidates.named(examples.unlabelled.column(targets[0]), design.candidates)
    target, of_labels = infer_target(labels or table, targets, task, also)

    # A time is also an input. A group or a weight is one only if it is given a role.
    named = {design.group: "group", design.weight.name if design.weight else None: "weight"}
    named |= {table.find(name): "written by suggest" for name in (PICKED, PICKED_ROW)}
    reserved = {name: why for name, why in named.items() if name is not None and name not in roles}
    apart = {*targets, *reserved, design.exposure and design.exposure.name}
    names = [name for name in table.frame.columns if name not in apart]
    roles = {table.column(name).name: "number" for name in options.directions} | roles
    found, of_cells = infer_columns(table, names, roles, not isinstance(embed, Embedding))
    if (tie := design.dependence) and tie.kind == "column" and tie.column not in roles:
        [entity], _ = infer_columns(table, [tie.column], {tie.column: "category"})
        found = [
            entity if isinstance(c, NumberColumn) and c.name == tie.column else c for c in found
        ]
    if isinstance(embed, Embedding):
        own = {table.find(c.name): c for c in embed.columns}
        found = [c if roles.get(c.name) == "ignore" else own.get(c.name, c) for c in found]
    if not embed or isinstance(embed, Embedding):
        why = "photos need --embed"
        found = [LeftOut(c.name, why) if isinstance(c, PhotoColumn) else c for c in found]
    is_default = not options.learners  # Those who name one may want to read it.
    if words and is_default and not embed:
        found = [c if c.name in roles else with_words(c, table) for c in found]
    if options.compact or not is_default:
        found = [with_spellings(column, table) for column in found]
    elif not isinstance(embed, Embedding):
        found = [
            c.hidden() if isinstance(c, CategoryColumn) and may_be_personal(c, len(table)) else c
            for c in found
        ]
    found += [design.exposure] if design.exposure else []
    found += [LeftOut(name, why) for name, why in reserved.items()]
    left_out = tuple(column for column in found if isinstance(column, LeftOut))
    columns = tuple(column for column in found if not isinstance(column, LeftOut))
    if not columns and not any(column.reason == "constant" for column in left_out):
        reasons = [
            term("{column} is left out ({reason})", column=quote(c.name), reason=term(c.reason))
            for c in left_out[:4]
        ]
        raise ColumnError(
            "There is no column to learn from: {reasons}.",
            reasons=joined(reasons, "semicolon") or term("the table has only the target"),
        )
    missing = spellings((labels or table).reading)
    schema = Schema(
        target=target, columns=columns, left_out=left_out, design=design, missing=missing
    )
    return schema, of_labels + of_cells
