"""Signatures, made and checked by OpenSSH's ssh-keygen."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from colsel_lint.engine.paths import without_folders
from colsel_lint.errors import InputError

# Keeps a signature made for git or for a file from passing as a sign-off.
NAMESPACE = "colsel-lint"


def sign(statement: bytes, key: Path) -> bytes:
    if not key.is_file():
        raise InputError("no such key file", key.name)
    # By name, so that ssh-keygen can ask for a passphrase; in a fresh folder, since it keeps an old signature.
    with TemporaryDirectory() as folder:
        draft = Path(folder, "statement")
        draft.write_bytes(statement)
        done = _ssh_keygen(["-Y", "sign", "-n", NAMESPACE, "-f", str(key), str(draft)], None)
        if done.returncode:
            said = without_folders(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
            raise InputError(f"ssh-keygen cannot sign with this; give a private SSH key ({said})", key.name)
        return draft.with_suffix(".sig").read_bytes()


def matches(statement: bytes, signature: bytes) -> bool:
    """Whether these are the bytes that were signed, by any key at all."""
    return _check(["-Y", "check-novalidate"], statement, signature).returncode == 0


def why_not_by(reviewer: str, statement: bytes, signature: bytes, allowed_signers: Path) -> str | None:
    """What is wrong with the key that signed, or None if it is the reviewer's and is valid today."""
    done = _check(["-Y", "verify", "-f", str(allowed_signers), "-I", reviewer], statement, signature)
    if done.returncode == 0:
        return None
    if b"key has expired" in done.stderr:
        return f"has expired, by its valid-before date in {allowed_signers.name}"
    if b"key is not yet valid" in done.stderr:
        return f"is not valid yet, by its valid-after date in {allowed_signers.name}"
    return f"{allowed_signers.name} does not list for {reviewer}"


def _check(arguments: list[str], statement: bytes, signature: bytes) -> subprocess.CompletedProcess[bytes]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "signature")
        path.write_bytes(signature)
        return _ssh_keygen([*arguments, "-n", NAMESPACE, "-s", str(path)], statement)


def _ssh_keygen(arguments: list[str], given: bytes | None) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", *arguments], input=given, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise InputError("sign-offs need ssh-keygen. Install OpenSSH 8.2 or later (openssh-client)") from error
