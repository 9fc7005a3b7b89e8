"""What the classes and functions of other libraries do. Code, plans, live estimators and observed runs all ask here.

Nothing in this package imports those libraries.
"""

from colsel_lint.libraries.entries import Entry
from colsel_lint.libraries.lookup import look_up, look_up_object

__all__ = ["Entry", "look_up", "look_up_object"]
