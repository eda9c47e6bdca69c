"""Gives each column a dtype that both pandas and polars take without changing a value."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from debrief._core import RawColumn

_LARGEST_EXACT_FLOAT = 2**53


def to_array(column: RawColumn) -> NDArray[Any]:
    """Takes over the memory of `column`."""
    _, cell_type, bits, is_absent, texts = column
    if cell_type == "id":
        return bits.view(np.uint64)
    if cell_type == "text":
        # polars infers the type of objects from the first, so it needs to be told if there is none.
        return np.array(texts, dtype=object).take(bits) if len(bits) > 0 else np.array([], dtype=str)
    if cell_type == "time":
        return _marked(bits.view("timedelta64[ns]"), is_absent, np.timedelta64("NaT", "ns"))
    if cell_type == "real":
        return _marked(bits.view(np.float64), is_absent, np.nan)
    if not is_absent.any():
        return bits.astype(np.bool_) if cell_type == "flag" else bits
    if bits.min() >= -_LARGEST_EXACT_FLOAT and bits.max() <= _LARGEST_EXACT_FLOAT:
        return _marked(bits.astype(np.float64), is_absent, np.nan)
    return _marked(bits.astype(object), is_absent, None)


def _marked(values: NDArray[Any], is_absent: NDArray[np.bool_], mark: object) -> NDArray[Any]:
    values[is_absent] = mark
    return values
