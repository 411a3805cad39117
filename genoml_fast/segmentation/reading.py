"""Tracks from a sample table, or from ChromHMM's binary files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Unpack

from genoml_fast.errors import InputError, check_number, some_of, warn
from genoml_fast.io.files import FilePath
from genoml_fast.io.regions import RegionsLike, read_regions
from genoml_fast.parallel import thread_count
from genoml_fast.segmentation import binary_files
from genoml_fast.segmentation.binning import Bins, Sizes, read_sizes
from genoml_fast.segmentation.recipe import Recipe, RecipeKeywords
from genoml_fast.segmentation.sample_table import read_sample_table
from genoml_fast.segmentation.table_tracks import sizes_within, tracks_from_table
from genoml_fast.segmentation.tracks import Tracks, check_names

DEFAULT_BIN_SIZE = 200


def read_tracks(
    source: FilePath | Iterable[FilePath],
    sizes: Sizes | None = None,
    *,
    bin_size: int | None = None,
    folder: FilePath | None = None,
    blacklist: RegionsLike | None = None,
    stacked: bool = False,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **recipe: Unpack[RecipeKeywords],
) -> Tracks:
    """Read a sample table, or ChromHMM's binary files: a folder, one file or a list.

    `sizes` gives the chromosomes' lengths, and by default comes from a BAM or bigWig file of the
    table. Its paths are relative to it, or to `folder`. Bins in the `blacklist` are missing.
    """
    if bin_size is not None:
        check_number("bin_size", bin_size, 1, 1e9, whole=True)
    lengths, threads = None if sizes is None else read_sizes(sizes), thread_count(n_jobs)
    blacklist = None if blacklist is None else read_regions(blacklist)
    if (paths := binary_paths(source)) is None:
        assert isinstance(source, str | os.PathLike)
        entries = read_sample_table(source, folder)
        bins = Bins(lengths or sizes_within(entries.values()), bin_size or DEFAULT_BIN_SIZE)
        tracks = tracks_from_table(entries, bins, Recipe(**recipe), blacklist, threads, progress)
    elif recipe or folder is not None:
        raise InputError(
            f"{next(iter(recipe), 'folder')} is for a sample table, not for binary files"
        )
    else:
        tracks = _from_binary_files(paths, lengths, bin_size, threads)
    _warn_of_absent_marks(tracks)
    tracks = tracks if blacklist is None else tracks.without(blacklist)
    return tracks.stacked() if stacked else tracks


def binary_paths(source: FilePath | Iterable[FilePath]) -> list[FilePath] | None:
    """None for a sample table."""
    if not isinstance(source, str | os.PathLike):
        return list(source)
    if not os.path.isdir(source):
        return [source] if "_binary" in os.path.basename(source) else None
    if not (paths := binary_files.binary_files_in(source)):
        raise InputError(
            f"{os.fspath(source)}: no file has _binary in its name; is the input a sample table?"
        )
    return list(paths)


def _from_binary_files(
    paths: list[FilePath], lengths: dict[str, int] | None, bin_size: int | None, threads: int
) -> Tracks:
    if not paths:
        raise InputError("there are no binary files")
    with ThreadPoolExecutor(threads) as pool:
        chains = list(pool.map(binary_files.read_binary, paths))
    files: dict[tuple[str, str], FilePath] = {}
    rows: dict[str, tuple[int, FilePath]] = {}
    for path, chain in zip(paths, chains, strict=True):
        if (other := files.setdefault((chain.sample, chain.chrom), path)) is not path:
            raise InputError(f"{other} and {path} both hold {chain.chrom} of {chain.sample}")
        if (first := rows.setdefault(chain.chrom, (chain.bins, path)))[0] != chain.bins:
            raise InputError(
                f"{first[1]} has {first[0]:,} bins of {chain.chrom}, but {path} has {chain.bins:,}"
            )

    stated = list(map(binary_files.stated_settings, dict.fromkeys(Path(p).parent for p in paths)))
    if len(claimed := {bin_size, *(size for size, _ in stated)} - {None}) > 1:
        raise InputError(
            f"{paths[0]}: the bin sizes differ: {' and '.join(sorted(map(str, claimed)))}"
        )
    size = claimed.pop() if claimed else None
    if lengths is not None:
        check_names(str(paths[0]), rows, lengths)
        shared = [(chrom, *own) for chrom, own in rows.items() if chrom in lengths and own[0]]
        size = size or max((bins, max(1, round(lengths[c] / bins))) for c, bins, _ in shared)[1]
        for chrom, bins, path in shared:
            if bins != lengths[chrom] // size:
                raise InputError(
                    f"{path} has {bins:,} bins, but {chrom} has room for "
                    f"{lengths[chrom] // size:,} of {size} bp; was it binned at "
                    f"{lengths[chrom] / bins:.0f} bp, or on another assembly?"
                )
    marks = dict.fromkeys((mark for chain in chains for mark in chain.marks), "bernoulli")
    chains = [chain for chain in chains if chain.bins]
    return Tracks(chains, marks, size or DEFAULT_BIN_SIZE, [], stated[0][1], size is None)


def _warn_of_absent_marks(tracks: Tracks) -> None:
    absent = {
        f"{c.sample} {mark}": 0
        for c in tracks.chains
        for mark in tracks.marks
        if mark not in c.marks
    }
    if absent:
        warn(f"there are no data for {some_of(absent, 9)}, which count as missing")
