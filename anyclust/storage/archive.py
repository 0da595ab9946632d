"""The file: an uncompressed ZIP archive of one JSON document and numbered `.npy` arrays."""

import io
import json
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np

import anyclust
from anyclust.core.arrays import HostArray

# Raise it whenever a stored name or meaning changes, and have `Reader` go on reading the old ones.
FORMAT = 1
_DOCUMENT = "anyclust.json"
_ZIP_MAGIC, _ZIP_HEADER_BYTES, _PICKLE_MAGIC = b"PK\x03\x04", 30, b"\x80"
_NPY_HEADERS = {(1, 0): np.lib.format.read_array_header_1_0, (2, 0): np.lib.format.read_array_header_2_0}
# What zipfile, json and NumPy raise on bytes that make no sense. An OSError is a seek to a false offset.
_DAMAGE = (zipfile.BadZipFile, ArithmeticError, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError)


class NewerFileError(Exception):
    """The file uses something that this release lacks, which the message names."""

    def explained(self, name: str, document: dict[str, Any]) -> ValueError:
        return ValueError(
            f"{name} uses {self}, which anyclust {anyclust.__version__} does not have. It says that anyclust "
            f"{document.get('anyclust')!s:.40} wrote it. If that is a newer release, upgrade."
        )


def write_archive(file: Any, document: dict[str, Any], arrays: list[HostArray]) -> None:
    text = json.dumps({"format": FORMAT, **document}, allow_nan=False)
    with (
        nullcontext(file) if hasattr(file, "write") else _replacing(Path(file)) as stream,
        zipfile.ZipFile(stream, "w") as archive,
    ):
        # A bare ZipInfo has a fixed date, so equal models give equal bytes.
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield a new file that takes the place of `path`, or of what that links to, once it is all on the disk."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {str(path)!r}: its folder does not exist.")
    if path.exists() and not path.is_file():
        raise ValueError(f"Cannot save to {str(path)!r}: it is a folder or a device. Give the name of a file.")
    draft = path.with_name(f".anyclust-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_archive(file: Any, name: str) -> tuple[dict[str, Any], list[HostArray]]:
    """Return the document and the arrays. They take no more memory than the bytes that are really there."""
    with nullcontext(file) if hasattr(file, "read") else Path(file).open("rb") as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        _check_opening(stream.read(_ZIP_HEADER_BYTES + len(_DOCUMENT)), name)
        try:
            with zipfile.ZipFile(stream) as archive:
                document = json.loads(_checked(archive, size).read(_DOCUMENT))
                if document["format"] > FORMAT:
                    raise NewerFileError(f"file format {document['format']}")
                count = len(archive.infolist()) - 1
                return document, [_parse_array(archive.read(f"{number}.npy")) for number in range(count)]
        except NewerFileError as error:
            raise error.explained(name, document) from None
        except _DAMAGE as error:
            raise ValueError(f"{name} is truncated or damaged ({error!s:.200}). Copy or save it again.") from error


def _check_opening(opening: bytes, name: str) -> None:
    # A file that stops inside these marks may be ours, cut short.
    if not (_ZIP_MAGIC.startswith(opening[:4]) and _DOCUMENT.encode().startswith(opening[_ZIP_HEADER_BYTES:])):
        hint = " It looks like a pickle, which load never opens." if opening.startswith(_PICKLE_MAGIC) else ""
        raise ValueError(f"{name} is not a file that anyclust.save wrote.{hint}")


def _checked(archive: zipfile.ZipFile, size: int) -> zipfile.ZipFile:
    members = archive.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("a part of it is compressed")
    if sum(max(member.file_size, member.compress_size) for member in members) > size:
        raise ValueError("its parts claim more bytes than it has")
    return archive


def _parse_array(stored: bytes) -> HostArray:
    """NumPy's own reader would allocate the shape in the header before it saw how many bytes follow."""
    stream = io.BytesIO(stored)
    shape, is_fortran, dtype = _NPY_HEADERS[np.lib.format.read_magic(stream)](stream)
    cells = np.frombuffer(stored, dtype, offset=stream.tell())  # It refuses a dtype that holds objects.
    return cells.reshape(shape, order="F" if is_fortran else "C").astype(dtype.newbyteorder("="))
