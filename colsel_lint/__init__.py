"""A linter and report generator for the columns of a model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from colsel_lint.api import CheckFailed, Result, check
    from colsel_lint.drop_redundant import DropRedundant
    from colsel_lint.errors import InputError

__version__ = "0.1.0"
__all__ = ["CheckFailed", "DropRedundant", "InputError", "Result", "check"]

_HOMES = {"DropRedundant": "drop_redundant", "InputError": "errors"}


def __getattr__(name: str) -> Any:
    """Import on first use: DropRedundant needs scikit-learn, which takes longer to load than most checks take."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
