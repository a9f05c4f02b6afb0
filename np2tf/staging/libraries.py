"""What the compiler knows of each library, beyond its rules. It all comes from the rule packages."""

from __future__ import annotations

import functools
import inspect
import re
import sys
import sysconfig
import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar

from packaging.specifiers import SpecifierSet

from np2tf.errors import Code, ConversionError
from np2tf.staging.registry import ALWAYS_LOADED, library_of, load

Members: TypeAlias = Mapping[str, str]
Modeller: TypeAlias = Callable[[Any], object]
_Modeller = TypeVar("_Modeller", bound=Modeller)
_Listing = Literal["pure", "data", "inexact", "interpreted", "batches", "tables", "shuffles"]

_STANDARD = sysconfig.get_paths()["stdlib"]
_described: dict[str, list[Library]] = {}


@dataclass(frozen=True, eq=False)
class Library:
    """Describes the top-level package `name`. Making one declares it, and its source is then never interpreted.

    The arguments from `pure` to `shuffles` each map a place to names, which are separated by spaces; `*` is every
    name. A place is a module, a class (for methods, in subclasses too), or `package.*` (whatever is defined in it):

        pure={"scipy.signal": "butter firwin", "scipy.fft": "*", "scipy.interpolate.*": "__call__ derivative"}

    pure: on constants it may run at compile time. It draws nothing, reads nothing, and changes only array arguments.
    data: classes whose objects hide no draw and no state, so a pure function may be given them. Pure classes are too.
    inexact: two right implementations may round differently, which `check` then allows for.
    interpreted: its source is compiled like the user's own.
    batches: base classes of datasets whose items are whole batches, which `pipeline` does not batch again.
    tables: classes of rows that an epoch hook may reorder with `iloc`, `sample` and `reset_index`.
    shuffles: `f(*sequences, random_state=None)` gives copies in one new uniform order, so an epoch hook may call it.
    native: its calls are tuned code that releases the GIL, which `explain` weighs.
    live: its objects are read when the graph runs, or not at all, so a change to one needs no new compilation.
    volatile: a call without a rule can give something else each time, and the refusal says so.
    reentrant: a call keeps only a record of itself on its object, so Python regions may make several at once.
    tested: the values of `__version__` that the rules were tested with, such as ">=2.0,<2.1". Empty for any.
    probe: says whether another version behaves as the rules expect. Without it, any other version is refused.
    namespaces: modules whose members do not know their public names, for `np2tf rules`.
    """

    name: str
    _: KW_ONLY
    pure: Members = field(default_factory=dict)
    data: Members = field(default_factory=dict)
    inexact: Members = field(default_factory=dict)
    interpreted: Members = field(default_factory=dict)
    batches: Members = field(default_factory=dict)
    tables: Members = field(default_factory=dict)
    shuffles: Members = field(default_factory=dict)
    native: bool = False
    live: bool = False
    volatile: bool = False
    reentrant: bool = False
    tested: str = ""
    probe: Callable[[], bool] | None = None
    namespaces: Sequence[str] = ()
    _models: dict[type, tuple[Modeller, bool]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        _described.setdefault(self.name, []).append(self)

    def model(self, *classes: type, subclasses: bool = False) -> Callable[[_Modeller], _Modeller]:
        """Declare how an object of these classes is held, whether it was captured or made from constants.

        The decorated function takes the real object. It gives a `Model` or an `Array`, or NotImplemented to leave the
        object as it is. The library's own subclasses are always included, and the user's with `subclasses`.
        """

        def declare(modeller: _Modeller) -> _Modeller:
            self._models.update(dict.fromkeys(classes, (modeller, subclasses)))
            modeller_of.cache_clear()
            return modeller

        return declare

    @functools.cached_property
    def _untested_version(self) -> str | None:
        if not self.tested:
            return None
        version = str(sys.modules[self.name].__version__)
        release = re.match(r"\d+(\.\d+)*", version)  # a build may add anything to it
        if release and release[0] in SpecifierSet(self.tested):
            return None
        try:
            return None if self.probe and self.probe() else version
        except Exception:  # this version lacks something that the probe uses
            return version


def described(name: str) -> Sequence[Library]:
    """Several rule packages may describe one library."""
    load((*ALWAYS_LOADED, name))
    return _described.get(name, ())


def namespaces() -> list[str]:
    """Of all the libraries that are described so far."""
    return [name for libraries in _described.values() for library in libraries for name in library.namespaces]


def has_trait(thing: object, trait: Literal["native", "live", "volatile"]) -> bool:
    """Whether a function or class comes from a library with that trait."""
    return any(getattr(library, trait) for library in described(library_of(thing)))


def refuse_untested(thing: object) -> None:
    """Before a rule, a model or the source of this function or class is relied on."""
    for library in described(library_of(thing)):
        if version := library._untested_version:
            found = "behaves differently from" if library.probe else "is not among"
            message = f"{library.name} {version} {found} the versions that np2tf was tested with"
            help = f"install {library.name}{library.tested}, or run this in Python with fallback=True (--fallback)"
            raise ConversionError(Code.NO_RULE, message, help)


def is_listed(thing: object, listing: _Listing) -> bool:
    """Whether a function, a method, a class or a callable object is in that list of its library's."""
    name, home = _name_and_class(thing)
    module = str(getattr(home or thing, "__module__", None) or library_of(thing))
    for library in described(library_of(home or thing)):
        for place, names in getattr(library, listing).items():
            if (names == "*" or name in _split(names)) and _is_in(place, thing, name, home, module):
                return True
    return False


def _name_and_class(thing: Any) -> tuple[str, type | None]:
    """The class is None for anything but a method."""
    owner = getattr(thing, "__self__", None) if inspect.isroutine(thing) else None
    if owner is not None and not isinstance(owner, types.ModuleType):
        kind = owner if isinstance(owner, type) else type(owner)
        definers = (base for base in kind.__mro__[:-1] if inspect.isbuiltin(thing) and thing.__name__ in vars(base))
        return thing.__name__, next(definers, kind)
    if isinstance(home := getattr(thing, "__objclass__", None), type):
        return thing.__name__, home
    is_named = isinstance(thing, type) or inspect.isroutine(thing) or hasattr(thing, "__wrapped__")
    return (getattr(thing, "__name__", ""), None) if is_named else ("__call__", type(thing))


@functools.cache
def _split(names: str) -> frozenset[str]:
    return frozenset(names.split())


def _is_in(place: str, thing: object, name: str, home: type | None, module: str) -> bool:
    if place.endswith(".*"):
        return f"{module}.".startswith(place[:-1])
    parent, _, last = place.rpartition(".")  # nothing is imported: the caller would have done that
    holder = sys.modules.get(place) or getattr(sys.modules.get(parent), last, None)
    if home is not None and isinstance(holder, type):
        return issubclass(home, holder)
    if holder is None:
        return False
    found = getattr(holder, getattr(thing, "__name__", name), None)
    return found is thing or (found is None and any(member is thing for member in vars(holder).values()))  # an alias


def is_users(thing: object) -> bool:
    """Whether a function or class is interpreted: it is the user's own code, or a library lists it as such."""
    library = library_of(thing)
    if isinstance(thing, types.FunctionType):  # functools.wraps copies another function's module
        library = str(thing.__globals__.get("__name__")).partition(".")[0]
    if library in sys.stdlib_module_names and library != "__main__" and library in sys.modules:
        return not str(getattr(sys.modules[library], "__file__", None) or _STANDARD).startswith(_STANDARD)
    return library != "np2tf" and (not described(library) or is_listed(thing, "interpreted"))


@functools.lru_cache(1024)
def modeller_of(kind: type) -> Modeller | None:
    for base in kind.__mro__:
        for library in described(library_of(base)):
            if base in library._models:
                modeller, subclasses = library._models[base]
                return modeller if subclasses or described(library_of(kind)) else None
    return None
