"""Keys, groups and ids name people and things. A model keeps their values only if it needs them."""

from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.base.errors import listed
from workbench.sources.formats import ColumnFormat
from workbench.sources.infer import ID_NAME
from workbench.sources.links import Link
from workbench.sources.table import MOST_ANONYMOUS

if TYPE_CHECKING:
    from workbench.deploy.card import Card


def naming_columns(card: "Card") -> list[str]:
    """The main table's keys, group and ids."""
    tables = card.recipe["data"].get("related", ())
    named = {card.context.scheme.group, *(key for each in tables for key in each.get("on", ()))}
    named |= {n for n, each in card.formats.items() if each.kind == "id" or ID_NAME.search(n)}
    named -= {card.context.target, card.context.scheme.time}
    return [name for name in card.formats if name in named]


def quoted_identities(card: "Card", source: str) -> list[str]:
    """A warning if this source names someone, as it must to merge spellings or to list levels."""
    many = (n for n in naming_columns(card) if len(card.formats[n].levels) > MOST_ANONYMOUS)
    quoted = [n for n in many if any(f'"{level}"' in source for level in card.formats[n].levels)]
    return [f"It holds cells of {listed(quoted)} word for word."] if quoted else []


def anonymous_formats(card: "Card") -> dict[str, ColumnFormat]:
    """Without the levels of those that the model does not read, or only joins a table by."""
    keys = {key.ours for link in card.related for key in link.query.keys}
    features = {*card.domain.empty, *card.domain.levels}
    formats = dict(card.formats)
    for name in naming_columns(card):
        is_read = name in features or (name in card.columns and name not in keys)
        if formats[name].kind == "categorical" and not is_read:
            formats[name] = replace(formats[name], levels=())
    return formats


def anonymous_links(card: "Card") -> list[Link]:
    """Without the levels that no summary needs, nor the reader's notes, which quote cells."""
    links = []
    for link in card.related:
        formats = {name: _needed(link, name) for name in link.formats}
        known = {n: v for n, v in link.domain.levels.items() if {*v} <= {*formats[n].levels}}
        domain = link.domain.model_copy(update={"levels": known})
        links.append(replace(link, formats=formats, domain=domain, notes=(), guesses=()))
    return links


def _needed(link: Link, column: str) -> ColumnFormat:
    format = link.formats[column]
    summaries = [each for each in link.query.summaries if each.column == column]
    if format.kind != "categorical" or any(each.how == "last" for each in summaries):
        return format
    if summaries and len(format.levels) <= MOST_ANONYMOUS and not ID_NAME.search(column):
        return format
    # A level that is spelt nearly like a counted one stays, or it would be read as that one.
    counted = (each.level for each in summaries if isinstance(each.level, str))
    alike = {key for level in counted for key in format.loose_spellings(level)}
    levels = (level for level in format.levels if alike.intersection(format.loose_spellings(level)))
    return replace(format, levels=tuple(levels))
