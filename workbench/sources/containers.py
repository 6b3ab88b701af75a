"""A file as bytes and as text: what it is, what it is packed in, and how large it may be."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, AnyStr, Literal

import chardet
import pyarrow as pa

from workbench.base.address import database_kind, files_of, is_collection, root_of
from workbench.base.errors import WorkbenchError, listed
from workbench.base.table_files import PAPERWORK
from workbench.base.text import byte_size

# A table is held in memory whole, and reading takes about three times the size of its text.
MOST_BYTES = 4 * 10**9
MOST_COLUMNS = 20_000
# Tables pack 5 to 50 times. Past this ratio, and this size, an archive is a bomb.
MOST_EXPANSION = 200
FREE_EXPANSION = 100 * 10**6
LONGEST_LINE = 32 * 10**6

BLOCK = 2**16
MOST_ENCODED = 2**23  # bytes that the encoding is judged on
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]

Container = Literal["text", "workbook", "parquet", "dta", "sav", "por", "sas7bdat", "xport"]
MAGIC: dict[Container, bytes] = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sav": rb"\$FL[23]@\(#\)",
    "por": rb"(?s).{40}ASCII SPSS PORT FILE",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
MAGIC_SIZE = 64
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def container(path: Path) -> Container:
    """What a file holds once unpacked, by its first bytes, since names lie."""
    if path.is_dir():
        raise WorkbenchError(f"{path} is a folder with no Parquet, CSV or JSON files in it.")
    if not path.exists():
        raise WorkbenchError(f"There is no file {path}.")
    if not path.is_file():
        raise WorkbenchError(f"{path} is a pipe or a device. Save its contents to a file first.")
    if not path.stat().st_size:
        raise WorkbenchError(f"{path.name} is empty.")
    if database_kind(path):
        raise WorkbenchError(f"{path.name} is a database. Save the rows that you want as a file.")
    with open_bytes(path) as file:
        return container_of(file.read(MAGIC_SIZE))


def container_of(start: bytes) -> Container:
    return next((kind for kind, magic in MAGIC.items() if re.match(magic, start)), "text")


def check_size(path: Path, size: int) -> None:
    """Refuse a file that is, or unpacks to, `size` bytes if that is too many."""
    if size > MOST_BYTES:
        raise WorkbenchError(
            f"{path.name} holds more than {byte_size(MOST_BYTES)}, the most that Workbench holds. "
            "As CSV or Parquet, a table of any size is streamed."
        )
    if size > max(FREE_EXPANSION, MOST_EXPANSION * path.stat().st_size):
        raise WorkbenchError(
            f"{path.name} unpacks to more than {MOST_EXPANSION} times its size. "
            "If it really is a table, unpack it first."
        )


def check_width(path: Path, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise WorkbenchError(
            f"{path.name} has {columns:,} columns, and Workbench reads up to {MOST_COLUMNS:,}."
        )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the ways in which a file can be unreadable into one message."""
    try:
        yield
    except UnicodeError as error:
        raise WorkbenchError(
            f"Part of {path.name} cannot be read as text. "
            "Give its encoding (--encoding), such as utf-8, cp1252 or latin-1."
        ) from error
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise WorkbenchError(f"Cannot read {path}: {cause}.") from error


def file_digest(path: Path) -> str:
    if is_collection(path):
        named = [
            f"{each.relative_to(root_of(path))} {file_digest(each)}" for each in files_of(path)
        ]
        return hashlib.sha256("\n".join(named).encode(errors="replace")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's contents, unpacked if it is gzip, bzip2, xz, Zstandard or zip."""
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb"))
        magic = file.peek(10)
        if magic.startswith(b"\x1f\x8b"):
            file = gzip.GzipFile(fileobj=file)
        elif magic.startswith(b"BZh") and magic[4:10] == b"1AY&SY":
            file = bz2.BZ2File(file)
        elif magic.startswith(b"\xfd7zXZ"):
            file = lzma.LZMAFile(file)  # noqa: SIM115
        elif magic.startswith(b"\x28\xb5\x2f\xfd"):
            file = io.BufferedReader(pa.input_stream(str(path), compression="zstd"))
        elif magic.startswith(b"PK\x03\x04"):
            file = _from_zip(path, stack.enter_context(zipfile.ZipFile(file)))
        yield stack.enter_context(file)


def _from_zip(path: Path, archive: zipfile.ZipFile) -> IO[bytes]:
    """The archive's one table, which for a workbook is the archive itself."""
    check_size(path, sum(member.file_size for member in archive.infolist()))
    if WORKBOOK_PARTS & set(archive.namelist()):
        return path.open("rb")
    if len(names := table_members(archive)) != 1:
        held = listed(names) or "no file"
        raise WorkbenchError(f"{path.name} holds {held}. Unpack it and choose one table.")
    try:
        return archive.open(names[0])
    except RuntimeError as error:
        raise WorkbenchError(f"Cannot unpack {path.name}: {error}.") from error


def members(archive: zipfile.ZipFile) -> list[str]:
    names = [name for name in archive.namelist() if not name.endswith("/")]
    return [name for name in names if not Path(name).name.startswith(".")]


def table_members(archive: zipfile.ZipFile) -> list[str]:
    """The files that are no paperwork, nor plain text that is shorter than a table beside it."""
    names = members(archive)
    names = [name for name in names if not PAPERWORK.search(Path(name).name)] or names
    size = {name: archive.getinfo(name).file_size for name in names}
    tables = [name for name in names if Path(name).suffix.lower() not in ("", ".txt")]
    longest = max((size[name] for name in tables), default=0)
    return [name for name in names if name in tables or size[name] >= longest]


def archive_notes(path: Path) -> list[str]:
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return []
        with zipfile.ZipFile(file) as archive:
            names, tables = members(archive), table_members(archive)
    if WORKBOOK_PARTS & set(names) or names == tables:
        return []
    others = listed(name for name in names if name not in tables)
    return [f"Read {listed(tables)} from the archive, and left out {others}."]


def unpacked(path: Path) -> bytes:
    """All of the file's contents, for a library that needs them at once."""
    data = io.BytesIO()
    with open_bytes(path) as file:
        while block := file.read(MOST_ENCODED):
            check_size(path, data.tell() + len(block))
            data.write(block)
    if zipfile.is_zipfile(data):  # a workbook, which is packed in its turn
        with zipfile.ZipFile(data) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
    return data.getvalue()


def text_encoding(path: Path, given: str | None, limited: bool = True) -> str:
    """The file's encoding. The same pass over its bytes enforces the limits on size."""
    data, size, packed = bytearray(), 0, path.stat().st_size
    if limited:
        check_size(path, packed)
    with open_bytes(path) as file:
        while block := file.read(BLOCK) + file.readline(MOST_ENCODED):
            size += len(block)
            if size > packed and (limited or size > MOST_EXPANSION * packed):
                check_size(path, size)
            # ASCII reads the same in every candidate, and a file may be larger than memory.
            if len(data) < MOST_ENCODED and not block.isascii():
                data += b"".join(line for line in block.splitlines(True) if not line.isascii())
    if given:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=given)
        except (LookupError, ValueError):
            raise WorkbenchError(f"`{given}` is not an encoding. Try utf-8 or cp1252.") from None
        return given
    found = chardet.detect(
        data, max_bytes=len(data) or 1, prefer_superset=True, include_encodings=ENCODINGS
    )["encoding"]
    if found is None:
        raise WorkbenchError(
            f"{path.name} holds binary data, not a table. Workbench reads CSV, TSV, Excel, "
            "Parquet, JSON, ARFF, Stata, SPSS and SAS; if it is text after all, give its encoding "
            "(--encoding)."
        )
    return found.lower()


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """The unpacked file as text, with every kind of line ending as a newline."""
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding=encoding) as text:
        yield text


def whole_lines(path: Path, text: IO[AnyStr], size: int) -> AnyStr:
    """About `size` characters or bytes, up to the end of a line."""
    start, rest = text.read(size), text.readline(LONGEST_LINE)
    if len(rest) == LONGEST_LINE:
        raise WorkbenchError(
            f"{path.name} has a line longer than {byte_size(LONGEST_LINE)}, so it is not a table."
        )
    return start + rest
