"""This module puts a trace's callbacks on a board."""

import json
from collections import defaultdict
from collections.abc import Iterable
from ctypes import Structure
from typing import Any

from .._base.arguments import ALL, encode_name, new_id
from .._base.device_domain import LAYOUTS
from .._base.errors import ConflictError
from .._board import layouts
from .._board.board import Switchboard
from .._board.discovery import declarations
from .._board.domain import SOURCE_DOMAIN
from ..tools.trace._formats.callbacks import StoredCallback

_NUMBERS = "type", "offset", "flags", "length", "bit_offset", "bit_width"
_Declared = dict[str, tuple[int, Structure | None]]  # by name, an id and an `sb_layout`


def _field(given: dict[str, Any], builder: layouts._Builder) -> layouts._Field:
    field = layouts._Field(**{name: given.get(name, 0) for name in _NUMBERS})
    field.name = encode_name(given["name"], "field")
    if "counter" in given:
        field.counter = encode_name(given["counter"], "field")
    if "layout" in given:
        field.layout = builder.keep(_layout(given["layout"], builder))
    return field


def _layout(given: dict[str, Any], builder: layouts._Builder) -> Structure:
    """Return the `sb_layout` that a trace describes. The board checks it, as it does any."""
    fields = [_field(each, builder) for each in given["fields"]]
    array = (layouts._Field * len(fields))(*fields)
    result = builder.keep(_field(given["result"], builder)) if given.get("result") else None
    layout = layouts._Layout(given["size"], len(fields), builder.keep(array), result)
    layout.parts = builder.parts, fields
    return layout


def _add(board: Switchboard, domain: str, declared: _Declared, **options: Any) -> None:
    """Add the callbacks that the board lacks. One whose id is taken gets another."""
    key = encode_name(domain, "domain")
    if board._directory.find(domain) is None:
        board._table.add_domain(key, [], **options)
    present, displaced = board.domain(domain), []
    for name, (id, layout) in declared.items():
        if name not in present:
            try:
                board._table.add_callback(key, (encode_name(name, "callback"), id, layout))
            except ConflictError:
                displaced.append((encode_name(name, "callback"), ALL, layout))
    for callback in displaced:
        board._table.add_callback(key, callback)


def add_domains(board: Switchboard, callbacks: Iterable[StoredCallback]) -> set[str]:
    """Add a trace's callbacks, and then those that the installed sources would have added.

    A tool may register on one that has no events. `device` has today's layouts, which a tool in C
    was compiled for. Return the domains of C++ zones, which are the ranges of no source, and of
    native counters.
    """
    declared: defaultdict[str, _Declared] = defaultdict(dict)
    queued, fixed = {"device": True}, {"device"}
    zones = set()
    for id, (name, layout) in enumerate(LAYOUTS.items()):
        declared["device"][name] = id, layouts.describe(layout)
    for each in callbacks:
        given = json.loads(each.layout)
        native = _layout(given, layouts._Builder()) if given is not None else None
        declared[each.domain].setdefault(each.name, (new_id(each.name, each.id), native))
        queued.setdefault(each.domain, each.queued)
        if each.role == "range" or (each.role == "counter" and not each.objects):
            zones.add(each.domain)
    for declaration in declarations(lambda *problem: None).values():
        for domain, names in declaration.catalogue().items():
            known = declared[domain]
            zones.discard(domain)
            if not isinstance(names, str):
                fixed.add(domain)
                known |= {name: (id, None) for id, name in names.items() if name not in known}
    for domain in declared.keys() - {SOURCE_DOMAIN}:
        options = {"queued": queued.get(domain, True), "grows": domain not in fixed}
        _add(board, domain, declared[domain], zones=domain in zones, **options)
    return zones
