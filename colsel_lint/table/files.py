"""Files on this machine or in an object store."""

import hashlib
from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class File:
    path: str
    shown: str

    def open(self) -> pa.NativeFile:
        return pa.OSFile(self.path)

    def sha256(self) -> str:
        hashed = hashlib.sha256()
        with self.open() as stream:
            while block := stream.read_buffer(4 << 20):
                hashed.update(block)
        return hashed.hexdigest()
