"""What a commit hook needs beyond the file names that pre-commit passes."""

import hashlib
import json
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from colsel_lint.output.atomic_write import write_whole
from colsel_lint.result import Record

# pre-commit splits a list of files over several calls only if it is longer than this many characters.
_SHORTEST_FULL_CALL = 3_000


def deleted_files() -> list[str]:
    """The files that this commit deletes or renames away. pre-commit passes only those that still exist."""
    old, new = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    changes = f"{old}...{new}" if old and new else "--cached"
    listed = _git("diff", "--name-only", "--relative", "--no-renames", "--diff-filter=D", "-z", changes)
    return [name for name in listed.split("\0") if name]


def printed_already(record: Record, paths: Sequence[str]) -> frozenset[str]:
    """The fingerprints that an earlier call printed, when pre-commit splits a large commit over several calls.

    Those findings are not printed again. They still fail this call, so a stale note can never let a commit through.
    """
    git_folder = _git("rev-parse", "--git-dir").strip() if os.environ.get("PRE_COMMIT") else ""
    if not git_folder:
        return frozenset()
    note = Path(git_folder, "colsel-lint-hook.json")
    call = hashlib.sha256(json.dumps(list(paths)).encode()).hexdigest()
    printed: dict[str, str] = {}  # for each fingerprint, the call that printed it
    with suppress(OSError, ValueError):
        printed = json.loads(note.read_bytes()).get(str(os.getppid()), {})
    earlier = frozenset(fingerprint for fingerprint, by in printed.items() if by != call)
    if sum(map(len, paths)) + len(paths) > _SHORTEST_FULL_CALL:
        printed = {finding.fingerprint: call for finding in record.findings} | printed
        write_whole(note, json.dumps({os.getppid(): printed}))
    return earlier


def _git(*arguments: str) -> str:
    """Nothing, where there is no git or no repository."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return os.fsdecode(done.stdout)
