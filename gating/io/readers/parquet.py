"""Parquet files, through pyarrow, by the rules for a DataFrame."""

from __future__ import annotations

import numpy as np
import pandas as pd
import pyarrow as pa

from gating.errors import GatingError
from gating.io.files import SIZE_LIMIT, File
from gating.io.readers.arrays import spread
from gating.io.readers.seam import Reader, one_table
from gating.io.tables.frame import from_frame
from gating.io.tables.table import Table
from gating.io.text import too_large


def _frame(file: File) -> pd.DataFrame:
    """Repeated values pack into almost nothing, so the size is counted in values, and text by its length."""
    import pyarrow.parquet as pq

    meta = pq.read_metadata(pa.BufferReader(file.data))
    chunks = [meta.row_group(g).column(k) for g, k in np.ndindex(meta.num_row_groups, meta.num_columns)]
    size = sum(
        max(
            own.total_uncompressed_size,
            own.num_values * max(8, meta.schema.column(k % meta.num_columns).length),
        )
        for k, own in enumerate(chunks)
    )
    if size > SIZE_LIMIT:
        raise too_large(file.path, SIZE_LIMIT)
    texts = [own.path_in_schema for own in chunks if own.physical_type == "BYTE_ARRAY"]
    table = pq.ParquetFile(pa.BufferReader(file.data), read_dictionary=texts).read(use_threads=False)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    for chunk in (own for column in table.columns for own in column.chunks):
        if pa.types.is_dictionary(chunk.type):
            lengths = np.array([len(str(word)) for word in chunk.dictionary.to_pylist()], np.int64)
            size += int(lengths[chunk.indices.drop_null().to_numpy()].sum())
    if size > SIZE_LIMIT:
        raise too_large(file.path, SIZE_LIMIT)
    frame: pd.DataFrame = table.to_pandas(use_threads=False)
    for field in table.schema:  # A list of numbers in each row, such as a residual, becomes columns.
        if pa.types.is_nested(field.type) and field.name in frame:
            try:
                columns = spread(field.name, np.array(table[field.name].to_pylist(), float))
            except (ValueError, TypeError):
                continue  # It stays as text, which is an error only if it is wanted.
            frame = pd.concat([frame.drop(columns=field.name), pd.DataFrame(columns, frame.index)], axis=1)
    return frame


def read_parquet(file: File) -> Table:
    try:
        frame = _frame(file)
    except GatingError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise GatingError(
            f"{file.path}: this Parquet file is damaged or cut short ({str(error).strip()[:200]})."
        ) from None
    return from_frame(file.path, frame)


def _owns(file: File) -> bool:
    return file.head.startswith(b"PAR1") and (file.suffix in (".parquet", ".pq") or file.head[4:5] == b"\x15")


READER = Reader("a Parquet file", _owns, one_table(read_parquet))
