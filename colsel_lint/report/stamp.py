"""What ties a report to its moment and to its result."""

import hashlib
import json
import os
from datetime import UTC, datetime
from typing import Any

from colsel_lint.errors import InputError


def now() -> datetime:
    """The time, or SOURCE_DATE_EPOCH, with which the same inputs give the same bytes."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC).replace(microsecond=0)
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, and is {epoch!r}") from error


def result_digest(result: dict[str, Any]) -> str:
    """Every report carries this, so that `sign` can tell one that belongs to another result."""
    return hashlib.sha256(json.dumps(result, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
