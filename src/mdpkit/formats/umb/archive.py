"""The tar archive that holds a UMB model, as typed arrays."""

import gzip
import json
import tarfile
import zlib
from io import BufferedIOBase
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...kernels.arrays import Bytes, Mask
from ...model import ModelError
from ..files import MAX_INFLATED_BYTES, check_size

_CHUNK_BYTES = 1 << 20
_MAX_MEMBERS = 10_000


def damaged(problem: str) -> ModelError:
    return ModelError(f"The file is damaged: {problem}. Copy or export it again.")


class Archive:
    """A compressed archive is inflated into memory. Any other is mapped, a piece at a time."""

    def __init__(self, path: Path) -> None:
        import lzma  # some builds of Python lack it, which must not stop `import mdpkit`

        self._path, self._stamp = path.absolute(), _stamp(path)
        self._members: dict[str, tarfile.TarInfo] = {}
        self._inflated: dict[str, Bytes] = {}
        with path.open("rb") as file:
            head = file.read(tarfile.BLOCKSIZE)
        openers: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
        opener = next((it for magic, it in openers.items() if head.startswith(magic)), None)
        if opener is None and head[257:262] != b"ustar":
            raise ModelError("This is not a UMB file, which is a tar archive: plain, gzip or xz.")
        self.compressed = opener is not None
        try:
            with (opener or open)(path, "rb") as stream:
                self._scan(stream)
        except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
            raise damaged(f"its archive is cut short or corrupt ({error})") from None

    def _scan(self, stream: BufferedIOBase) -> None:
        headers = _Headers(stream)
        with tarfile.open(fileobj=cast(Any, headers), mode="r:") as tar:
            for count, member in enumerate(tar):
                if count > _MAX_MEMBERS or member.size < 0 or member.issparse():
                    raise damaged("its archive has members that no UMB file has")
                name, end = member.name.removeprefix("./"), member.offset_data + member.size
                if self.compressed:
                    cure = "Decompress it to a plain tar, which is mapped and has no limit."
                    check_size("The archive inflates to", end, MAX_INFLATED_BYTES, cure)
                    self._inflated[name] = _read_exactly(stream, member.size)
                elif end > self._path.stat().st_size:
                    raise EOFError(f"{name!r} is not all there")
                self._members[name] = member
        if headers.last != bytes(tarfile.BLOCKSIZE):  # tarfile takes a bad header for the end
            raise EOFError("it has no end marker")
        stream.read(_CHUNK_BYTES)  # reaching the end verifies a compressed file's checksum

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def size(self, name: str) -> int:
        if name not in self:
            raise damaged(f"it has no {name}")
        return self._members[name].size

    def expect(self, name: str, size: int) -> None:
        if self.size(name) != size:
            raise damaged(f"{name} has {self.size(name):,} bytes where its index needs {size:,}")

    def array(
        self, name: str, dtype: DTypeLike, count: int, span: range | None = None
    ) -> NDArray[Any]:
        """The entries in `span` of a member that must have `count` of them."""
        width, span = np.dtype(dtype).itemsize, range(count) if span is None else span
        self.expect(name, count * width)
        if self.compressed:
            return self._inflated[name].view(dtype)[span.start : span.stop]
        if _stamp(self._path) != self._stamp:
            raise ModelError("The file has changed since it was opened. Open it again.")
        offset = self._members[name].offset_data + span.start * width
        if len(span) * width < _CHUNK_BYTES:
            return np.fromfile(self._path, dtype, len(span), offset=offset)
        return np.memmap(self._path, dtype, "r", offset, len(span))

    def bits(self, name: str, count: int) -> Mask:
        packed = self.array(name, np.uint8, -(-count // 64) * 8)
        return np.unpackbits(packed, count=count, bitorder="little").view(bool)

    def json(self, name: str) -> Any:
        data = self.array(name, np.uint8, self.size(name)).tobytes()
        try:
            return json.loads(data)
        except (ValueError, RecursionError) as error:
            raise damaged(f"{name} is not JSON ({error})") from None


def editable(array: NDArray[Any]) -> NDArray[Any]:
    """A private copy of what `Archive.array` gave. If mapped, only edited pages take memory."""
    if isinstance(array, np.memmap) and array.filename is not None:
        if array.mode == "c":
            return array
        return np.memmap(array.filename, array.dtype, "c", array.offset, array.shape)
    return array.copy()


class _Headers:
    """What tarfile reads an archive's headers through. One may claim any size."""

    def __init__(self, stream: BufferedIOBase) -> None:
        self._stream, self.seek, self.tell = stream, stream.seek, stream.tell
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _CHUNK_BYTES:
            raise tarfile.ReadError("a header is too long")
        self.last = self._stream.read(size)
        return self.last


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _read_exactly(stream: BufferedIOBase, size: int) -> Bytes:
    data = np.empty(size, np.uint8)
    for at in range(0, size, _CHUNK_BYTES):
        chunk = data[at : at + _CHUNK_BYTES]
        if stream.readinto(chunk.data) != len(chunk):
            raise EOFError("a member is not all there")
    return data
