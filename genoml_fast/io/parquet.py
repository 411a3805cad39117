"""Streams chunks into a Parquet file through polars.

Polars wants to pull its input from threads of its own, and wraps every error in one of its own. So
it runs in the background and is fed through a queue: the chunks are still made on the caller's
thread, where Ctrl-C arrives and errors keep their types.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from queue import Full, Queue
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from genoml_fast.io.columns import Columns, to_frame

if TYPE_CHECKING:
    import polars as pl

_ROWS_PER_GROUP = 1 << 17


class _Sink:
    """A file that remembers why a write failed."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.failure: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.failure = error
            raise

    def flush(self) -> None:
        """The file's owner does that."""


def write_parquet(
    chunks: Iterator[Columns], file: BinaryIO, settings: Mapping[str, Any], threads: int
) -> None:
    from polars.io.plugins import register_io_source

    frames = (to_frame(chunk, threads) for chunk in chunks)
    first, sink = next(frames), _Sink(file)
    queue: Queue[pl.DataFrame | None] = Queue(1)

    def pulled(*_: object) -> Iterator[pl.DataFrame]:
        while (frame := queue.get()) is not None:
            yield frame

    def push(frame: pl.DataFrame | None) -> bool:
        while not written.done():
            with suppress(Full):
                queue.put(frame, timeout=0.1)
                return True
        return False

    with ThreadPoolExecutor(1) as writer:
        written = writer.submit(
            register_io_source(pulled, schema=first.schema).sink_parquet,
            cast(BinaryIO, sink),
            compression="lz4",
            row_group_size=_ROWS_PER_GROUP,
            metadata={"genoml_fast": json.dumps(settings)},
        )
        try:
            all(map(push, chain([first], frames)))
        finally:
            if not push(None):
                with suppress(Full):  # polars failed, but its reader may still be waiting
                    queue.put_nowait(None)
    if sink.failure:
        raise sink.failure
    written.result()
