"""A linter and report generator for the columns of a model."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from colsel_lint.api import CheckFailed, Result, check
    from colsel_lint.drop_redundant import DropRedundant
    from colsel_lint.errors import InputError
    from colsel_lint.watching import watch

__version__ = "0.2.0"
__all__ = ["CheckFailed", "DropRedundant", "InputError", "Result", "check", "watch"]

_HOMES = {"DropRedundant": "drop_redundant", "InputError": "errors", "watch": "watching"}

# A wheel holds rules/ and templates/ inside this package. In a checkout they lie beside it.
if "rules" not in os.listdir(__path__[0]):  # noqa: PTH208 (pathlib would slow down every start)
    __path__.append(os.path.dirname(__path__[0]))  # noqa: PTH120


def __getattr__(name: str) -> Any:
    """Import on first use: DropRedundant needs scikit-learn, which takes longer to load than most checks take."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
