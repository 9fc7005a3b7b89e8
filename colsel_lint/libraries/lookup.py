"""Finds the entry for a dotted name or a live object, as its options change it."""

from collections.abc import Mapping

from colsel_lint.libraries.entries import STATELESS, Entry
from colsel_lint.libraries.known_names import LIBRARY

_METRIC_ENDINGS = ("_score", "_error", "_loss")
_READER_BEGINNINGS = ("read_", "scan_", "load_", "fetch_")
_READER_PACKAGES = ("pandas", "pd", "polars", "dask", "sklearn", "seaborn", "ucimlrepo", "pyreadstat")


def look_up(path: str, options: Mapping[str, object] | None = None) -> Entry | None:
    """The entry for a name such as "sklearn.feature_selection.SelectKBest", or None if it is not listed.

    `options` are the arguments of its constructor. One whose value is not known is given as `...`.
    """
    package, name = path.partition(".")[0], path.rpartition(".")[2]
    entry = LIBRARY.get(f"{package}.{name}") or LIBRARY.get(name) or LIBRARY.get(f"{package}.*")
    if entry:
        return _with_options(name, entry, options) if options is not None else entry
    if name.endswith(_METRIC_ENDINGS) and package in ("sklearn", "imblearn", "metrics", name):
        return Entry("metric")
    if name.startswith(_READER_BEGINNINGS) and package in _READER_PACKAGES:
        return Entry("read")
    return None


def look_up_object(thing: object) -> Entry | None:
    """The entry of a live object's class, or of its nearest listed base class."""
    options = getattr(thing, "__dict__", None)
    entries = (look_up(f"{base.__module__}.{base.__name__}", options) for base in type(thing).__mro__)
    return next((entry for entry in entries if entry), None)


def _with_options(name: str, entry: Entry, options: Mapping[str, object]) -> Entry:
    """Some options leave a step nothing to learn, and some make it use the target."""

    def says(option: str, *texts: str) -> bool:
        value = options.get(option)
        return isinstance(value, str) and value in texts

    match name:
        case "SimpleImputer" if says("strategy", "constant"):
            return STATELESS
        case "CategoricalImputer" if options.get("imputation_method", "missing") == "missing":
            return STATELESS
        case "OrdinalEncoder" if says("encoding_method", "arbitrary"):
            return STATELESS
        case "CountVectorizer" if isinstance(options.get("vocabulary"), list | tuple | set | dict):
            return STATELESS
        case "TfidfTransformer" if options.get("use_idf") is False:
            return STATELESS
        case "SmartCorrelatedSelection" if says("selection_method", "corr_with_target", "model_performance"):
            return entry._replace(saw_target=True)
        case "DropRedundant" if says("representative", "strongest"):
            return entry._replace(saw_target=True)
    return entry
