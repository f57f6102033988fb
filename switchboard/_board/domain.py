"""A board's directory hands out one `Domain` for each of its domains."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import EnumType

from .._base.arguments import ALL, as_integer, as_term, encode_name, kind_of, new_id
from .._base.errors import ArgumentTypeError, UnknownNameError
from .._base.suggestions import with_suggestions
from .._native.api.handles import Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator
    from ctypes import Structure

    from .._base.arguments import Callbacks
    from .._native.api.callback import Callback
    from .._native.api.handles import DomainHandle

    Layouts = Mapping[str, type[Structure]] | Mapping[int, type[Structure]]

SOURCE_DOMAIN = "source"


class Domain:
    """A domain is a named group of callbacks, from `Switchboard.add_domain`.

    `domain[name]` or `domain[id]` is a `Callback`, and iterating gives them all.

    >>> db = Switchboard().add_domain("db", ["connect", "query"])
    >>> [(each.id, each.name) for each in db]
    [(0, 'connect'), (1, 'query')]
    >>> db.add("close").id
    2
    """

    __slots__ = ("__weakref__", "_callbacks", "_handle", "_key", "_table")

    def __init__(self, table: Table, handle: DomainHandle) -> None:
        self._table = table
        self._handle = handle
        self._key = handle.name.encode()
        self._callbacks: dict[str | int, Callback] = {}

    @property
    def name(self) -> str:
        """This name is unique on its board."""
        return self._handle.name

    @property
    def id(self) -> int:
        """C handlers know the domain by this number."""
        return self._handle.id

    @property
    def queued(self) -> bool:
        """This says whether its Python handlers are queued by default."""
        return self._handle.queued

    def add(
        self, name: str, id: int | None = None, *, layout: type[Structure] | None = None
    ) -> Callback:
        """Add a callback, and return it. A repeat returns the same one.

        `id` is by default the next one. `layout` is the ctypes structure of its native payload.
        """
        key = encode_name(name, "callback")
        number = ALL if id is None else new_id(name, id)
        self._check_present()
        self._table.add_callback(self._key, (key, number, _native_layout(layout)))
        return self[name]

    def __getitem__(self, callback: str | int) -> Callback:
        found = self._find(callback)
        if found is None:
            raise self._unknown(callback)
        return found

    def __contains__(self, callback: str | int) -> bool:
        try:
            return self._find(callback) is not None
        except UnknownNameError:
            return False

    def __iter__(self) -> Iterator[Callback]:
        return map(self.__getitem__, self._handle.ids())

    def __len__(self) -> int:
        return len(self._handle)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<Domain {self.name} id={self.id}, {len(self)} callbacks>"

    def _find(self, key: str | int) -> Callback | None:
        if type(key) in (str, int) and key in self._callbacks:
            return self._callbacks[key]
        found = self._handle.callback(as_term(key))
        if found is not None:
            found = self._callbacks[found.name] = self._callbacks.setdefault(found.id, found)
        return found

    def _unknown(self, callback: str | int) -> UnknownNameError:
        message = f"domain {self.name!r} has no callback"
        if not isinstance(callback, str):
            return UnknownNameError(f"{message} with the id {int(callback)}")
        names = self._handle.names()
        return UnknownNameError(with_suggestions(f"{message} {callback!r}", callback, names))

    def _check_present(self) -> None:
        if self._handle.is_removed():
            raise UnknownNameError(f"domain {self.name!r} has been removed")


def _native_layout(layout: type[Structure] | None) -> Structure | None:
    if layout is None:
        return None
    from .layouts import describe  # needs ctypes, which is slow to import

    return describe(layout)


class Directory:
    """This gives out one `Domain` for each of a board's domains, whether Python or C made it."""

    __slots__ = ("_domains", "_table")

    def __init__(self, table: Table) -> None:
        self._table = table
        self._domains: dict[str, Domain] = {}

    def add(
        self,
        name: str,
        callbacks: Callbacks,
        layouts: Layouts | None,
        *,
        queued: bool,
        sourced: bool = False,
        grows: bool = False,
        always: Collection[str] = (),
    ) -> Domain:
        key = encode_name(name, "domain")
        ids = _declared_ids(callbacks)
        native = _layouts_by_id(name, ids, layouts)
        if name == SOURCE_DOMAIN:
            self.get(name)  # so that the user's conflicts with it
        self._table.add_domain(
            key,
            [(encode_name(each, "callback"), id, native.get(id)) for each, id in ids],
            queued=queued,
            sourced=sourced,
            grows=grows,
            always=bytes(each in always for each, _ in ids) if always else None,
        )
        return self.get(name)

    def remove(
        self, domain: str | int | Domain, timeout: float, even_sourced: bool = False
    ) -> bool:
        found = self.get(domain)
        finished = self._table.remove_domain(found._key, timeout, even_sourced)
        self._domains.pop(found.name, None)
        return finished

    def all(self) -> tuple[Domain, ...]:
        return tuple(filter(None, map(self.find, self._table.domain_ids())))

    def get(self, domain: str | int | Domain) -> Domain:
        if isinstance(domain, Domain):
            if domain._table is not self._table:
                raise UnknownNameError(f"domain {domain.name!r} belongs to another board")
            domain._check_present()
            return domain
        found = self.find(domain)
        if found is None and domain == SOURCE_DOMAIN:
            # Made on first use: a tool can listen before any source attaches, and a board
            # without sources has only its owner's domains.
            callbacks = [(b"attached", 0, None), (b"detaching", 1, None)]
            self._table.add_domain(b"source", callbacks, queued=False, unsilenced=True)
            found = self.find(domain)
        if found is not None:
            return found
        if not isinstance(domain, str):
            raise UnknownNameError(f"no domain has the id {domain}")
        names = [each.name for each in self.all()]
        raise UnknownNameError(with_suggestions(f"unknown domain {domain!r}", domain, names))

    def find(self, key: str | int) -> Domain | None:
        if isinstance(key, str):
            known = self._domains.get(key)
            if known is not None and not known._handle.is_removed():
                return known
            handle = self._table.domain(encode_name(key, "domain"))
        else:
            number = as_integer(key, "a domain is a name, an id or a Domain")
            handle = self._table.domain(number) if 0 <= number < ALL else None
        if handle is None:
            return None
        fresh = Domain(self._table, handle)
        known = self._domains.setdefault(handle.name, fresh)
        if known._handle.is_removed():
            known = self._domains[handle.name] = fresh
        return known


def _declared_ids(callbacks: Callbacks) -> list[tuple[str, int]]:
    pairs: Iterable[tuple[str, object]]
    if isinstance(callbacks, EnumType):
        members = callbacks.__members__.items()  # type: ignore[var-annotated]
        pairs = ((name, member.value) for name, member in members if name == member.name)
    elif isinstance(callbacks, Mapping):
        pairs = callbacks.items()
    elif isinstance(callbacks, Iterable) and not isinstance(
        callbacks, str | bytes | set | frozenset
    ):
        pairs = ((name, number) for number, name in enumerate(callbacks))
    else:
        raise ArgumentTypeError(
            "callbacks must be a list of names, a dict of names to ids or an IntEnum, "
            f"not {kind_of(callbacks)}"
        )
    return [(name, new_id(name, number)) for name, number in pairs]


def _layouts_by_id(
    domain: str, ids: list[tuple[str, int]], layouts: Layouts | None
) -> dict[int, Structure | None]:
    if layouts is None:
        return {}
    if not hasattr(layouts, "items"):
        raise ArgumentTypeError(
            f"layouts must be a dict of ctypes.Structure classes, not {kind_of(layouts)}"
        )
    known = {key: id for name, id in ids if isinstance(name, str) for key in (name, id)}
    for key in layouts:
        if key not in known:
            message = f"there is a layout for {key!r}, which is not a callback of {domain!r}"
            raise UnknownNameError(with_suggestions(message, str(key), [name for name, _ in ids]))
    return {known[key]: _native_layout(layout) for key, layout in layouts.items()}
