"""Writing a Parquet file from batches whose types may differ."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from workbench.sources.arrow_cells import as_type, common_type


def write_batches(
    batches: Iterable[pa.Table],
    path: Path,
    folder: Path,
    metadata: dict[bytes, bytes] | None = None,
) -> None:
    """A column's type is known only after the last batch, so they wait in `folder`.

    Without any batch no file is written.
    """
    waiting: list[Path] = []
    schemas: set[pa.Schema] = set()
    for batch in batches:
        waiting.append(folder / f".{len(waiting)}.batch")
        pyarrow.parquet.write_table(batch, waiting[-1], use_dictionary=False, compression="lz4")
        schemas.add(pyarrow.parquet.read_schema(waiting[-1]).remove_metadata())
    if not waiting:
        return
    kinds = [common_type(each) for each in zip(*(s.types for s in schemas), strict=True)]
    schema = pa.schema(zip(schemas.pop().names, kinds, strict=True), metadata)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for each in waiting:
            with pyarrow.parquet.ParquetFile(each) as file:
                batch = file.read()
            if len(batch):  # an empty row group would change the file's bytes, and so its digest
                writer.write_table(
                    pa.table(list(map(as_type, batch.columns, kinds)), schema=schema)
                )
            each.unlink()
