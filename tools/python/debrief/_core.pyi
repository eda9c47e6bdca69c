from typing import Any, Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

version: str

# The name; the type; 64 bits for each cell, which are zero if it is absent; whether it is; and the texts,
# whose positions the cells of the type "text" hold.
RawColumn: TypeAlias = tuple[
    str, Literal["id", "time", "flag", "integer", "real", "text"], NDArray[np.int64], NDArray[np.bool_], list[str]
]

@final
class Recording:
    @property
    def elapsed_ns(self) -> int: ...
    @property
    def is_damaged(self) -> bool: ...
    @property
    def warnings(self) -> list[str]: ...
    def table(self, name: str, /) -> tuple[list[RawColumn], list[str]]: ...
    def predict(self, cpus: int | None, faster: dict[str, float], /) -> tuple[int, int, list[str]]: ...

def load(path: bytes, by: str, /) -> Recording: ...
def decode(response: bytes, /) -> dict[str, Any]: ...
