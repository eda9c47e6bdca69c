"""Debrief's recordings as NumPy columns, which pandas and polars take directly.

    profile = debrief.load("run.debrief")
    operations = pandas.DataFrame(profile.operations)
    print(profile.predict(cpus=16).predicted_ns)

docs/python.md is the guide.
"""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from debrief import _arrays, _core

__all__ = [
    "DecodeError",
    "Error",
    "LimitError",
    "Prediction",
    "Profile",
    "RecordingWarning",
    "Table",
    "UsageError",
    "decode",
    "load",
]
__version__: str = _core.version

Table = dict[str, NDArray[Any]]
"""Columns of one length, by name. An absent time is NaT, number NaN, id 0, and text empty."""


class Error(Exception):
    """The base of the errors of Debrief's libraries."""


class UsageError(Error, ValueError):
    """The call was refused, as for a file that cannot be opened or a scenario that makes no sense."""


class LimitError(UsageError):
    """The recording is too large to analyse."""


class DecodeError(Error, ValueError):
    """The bytes are no recording or response that this release can read."""


class RecordingWarning(UserWarning):
    """The figures are doubtful or incomplete, as for a recording that was cut off or sampled."""


@dataclass(frozen=True)
class Prediction:
    """A predicted run time beside the recorded one. The names are those of `debrief predict --json`."""

    predicted_ns: int
    elapsed_ns: int
    cpus: int
    recorded_cpus: int
    assumptions: tuple[str, ...]


class Profile:
    """A recording in memory, as `load` returns it. Each table is made at its first use."""

    def __init__(self, path: str, recording: _core.Recording) -> None:
        self._recording = recording
        self.path: str = path
        self.elapsed_ns: int = recording.elapsed_ns
        self.is_damaged: bool = recording.is_damaged
        self.warnings: list[str] = recording.warnings

    def __repr__(self) -> str:
        return f"<debrief.Profile of {self.path!r}>"

    @cached_property
    def operations(self) -> Table:
        """A row for each task, transfer, barrier phase and subgraph instantiation. Its id is `event`."""
        return self._table("operations")

    @cached_property
    def dependencies(self) -> Table:
        """Pairs of operations of which `after` waited for `before`. Both are values of `event`."""
        return self._table("dependencies")

    @cached_property
    def regions(self) -> Table:
        """A row for each call of a region, or for each part of one between suspensions."""
        return self._table("regions")

    @cached_property
    def kinds(self) -> Table:
        """The figures of the operations of each name, longest running time first."""
        return self._table("kinds")

    @cached_property
    def findings(self) -> Table:
        """Why the run took as long as it did and what to try, costliest first."""
        return self._table("findings")

    def predict(self, cpus: int | None = None, faster: Mapping[str, float] | None = None) -> Prediction:
        """The run time with `cpus` CPU processors on each node, and with the named kinds so many times as fast."""
        cpus = None if cpus is None else operator.index(cpus)
        predicted_ns, recorded_cpus, assumptions = self._recording.predict(cpus, dict(faster or {}))
        return Prediction(predicted_ns, self.elapsed_ns, cpus or recorded_cpus, recorded_cpus, tuple(assumptions))

    def _table(self, name: str) -> Table:
        columns, shortfalls = self._recording.table(name)
        for text in shortfalls:
            warnings.warn(f"{self.path}: {text}", RecordingWarning, stacklevel=4)
        return {column[0]: _arrays.to_array(column) for column in columns}


def load(path: str | bytes | os.PathLike[str] | os.PathLike[bytes], *, by: str | None = None) -> Profile:
    """Reads what is intact of a recording, and issues a `RecordingWarning` for each doubt about it.

    `by` names a tag, or "size": each value that it has in a kind becomes a kind of its own.
    """
    name = os.path.expanduser(os.fsdecode(path))
    profile = Profile(name, _core.load(os.fsencode(name), by or ""))
    for text in profile.warnings:
        warnings.warn(f"{name}: {text}", RecordingWarning, stacklevel=2)
    return profile


def decode(response: bytes | bytearray | memoryview) -> dict[str, Any]:
    """The measurements in the bytes of one response, under the keys of `debrief dump`."""
    return _core.decode(memoryview(response).tobytes())
