"""Connected components."""

from collections.abc import Iterable, Sequence


def connected(links: Iterable[Sequence[str]]) -> list[tuple[str, ...]]:
    """The groups that overlapping sets of columns form, each sorted, in the order of their first names."""
    groups: dict[str, set[str]] = {}
    for link in links:
        parts = sorted((groups.setdefault(name, {name}) for name in link), key=len)
        for part in parts[:-1]:
            if part is not parts[-1]:
                parts[-1] |= part
                groups.update(dict.fromkeys(part, parts[-1]))
    return sorted(tuple(sorted(group)) for group in {id(group): group for group in groups.values()}.values())
