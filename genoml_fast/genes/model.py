"""A trained gene finder, as it is saved and applied. It needs no scikit-learn."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from genoml_fast.errors import InputError, check_choice, check_number, quoted, warn
from genoml_fast.genes import content, lengths
from genoml_fast.genes.codons import GeneticCode, reverse_complement
from genoml_fast.genes.decoding import Decoding
from genoml_fast.genes.grammar import WINDOWS, WORD, Balance, Parts, Signal
from genoml_fast.genes.structure import Gene
from genoml_fast.io.columns import Columns, text_column, to_frame
from genoml_fast.io.files import FilePath
from genoml_fast.io.regions import RegionsLike, read_regions
from genoml_fast.model_files import SavedModel, check_array, write_model
from genoml_fast.parallel import Progress, thread_count
from genoml_fast.sequences.alphabet import as_bytes, encode, encoding_of
from genoml_fast.sequences.source import SequencesLike, Source

if TYPE_CHECKING:
    import polars as pl


@dataclass(eq=False, repr=False)
class GeneModel:
    """What `train` learned. `genoml_fast.load` opens one."""

    parts: Parts
    genetic_code: int
    n_genes: int  # known ones that it was trained on
    faults: list[tuple[str, str]] = field(default_factory=list)
    rounds: list[int] = field(default_factory=list)  # of self-training: the genes that each added
    balance: Balance = field(default_factory=Balance)

    def __repr__(self) -> str:
        return f"<GeneModel: from {self.n_genes} genes, {'with' if self.has_utrs else 'no'} UTRs>"

    @property
    def has_utrs(self) -> bool:
        return "transcript start" in self.parts.signals

    @property
    def skipped(self) -> pl.DataFrame:
        """The annotated transcripts that training could not use: transcript and reason."""
        return to_frame(self.skipped_columns())

    def skipped_columns(self) -> Columns:
        names, reasons = ([own[side] for own in self.faults] for side in (0, 1))
        return {"transcript": text_column(names), "reason": text_column(reasons)}

    def predict(
        self,
        genome: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        partial: bool = True,
        mask_lowercase: bool = False,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> list[Gene]:
        """The likeliest genes on both strands, in order, with their proteins.

        `partial` allows genes that the end of a sequence or region cuts short. With
        `mask_lowercase`, no CDS has a lower-case letter.
        """
        return list(
            self.iter_predict(
                genome,
                regions,
                partial=partial,
                mask_lowercase=mask_lowercase,
                n_jobs=n_jobs,
                progress=progress,
            )
        )

    def iter_predict(
        self,
        genome: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        partial: bool = True,
        mask_lowercase: bool = False,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Gene]:
        """As `predict`, with one chromosome in memory at a time."""
        found = self.by_sequence(genome, regions, partial, mask_lowercase, n_jobs, progress, "g")
        return (gene for _, _, genes in found for gene in genes)

    def by_sequence(
        self,
        genome: SequencesLike,
        regions: RegionsLike | None,
        partial: bool,
        mask_lowercase: bool,
        n_jobs: int | None,
        progress: Progress | None,
        prefix: str,
    ) -> Iterator[tuple[str, int | None, list[Gene]]]:
        """Each one's name, its length unless it is a region, and its genes."""
        code, threads = GeneticCode(self.genetic_code), thread_count(n_jobs)
        decoder = self.parts.decoder(code, self.balance)
        decoding = Decoding(
            decoder, encoding_of("dna", mask_lowercase), self.balance.cut, partial, threads
        )
        names, seen, done, has_upper_case = (f"{prefix}{n}" for n in count(1)), set[str](), 0, False
        with Source(genome, None if regions is None else read_regions(regions).merged()) as source:
            for batch in source.whole_batches(threads):
                for index, genes in enumerate(decoding.genes(batch)):
                    (chrom, offset), letters = batch.place(index), batch.letters[index]
                    if batch.chroms is None and chrom in seen:
                        raise InputError(
                            f"a genome needs distinct names, but repeats {quoted(chrom)}"
                        )
                    seen.add(chrom)
                    has_upper_case = has_upper_case or not letters.islower()
                    translated = filter(None, (_translated(own, letters, code) for own in genes))
                    placed = [_placed(own, chrom, offset, next(names)) for own in translated]
                    yield chrom, len(letters) if batch.chroms is None else None, placed
                done += int(batch.lengths.sum())
                if progress:
                    progress(done, None)
        if mask_lowercase and seen and not has_upper_case:
            warn("every letter is in lower case, so masking leaves no place for a gene")

    def save(self, path: FilePath) -> None:
        """Write a file that `genoml_fast.load` and the command open."""
        parts = self.parts
        arrays = {"content": parts.content, "exons": parts.exons, "introns": parts.introns}
        for kind, signal in parts.signals.items():
            arrays |= {f"{kind} cores": signal.cores, f"{kind} weights": signal.weights}
        description = {
            name: getattr(self, name) for name in ("genetic_code", "n_genes", "faults", "rounds")
        }
        description["balance"] = self.balance._asdict()
        description["before"] = {kind: signal.before for kind, signal in parts.signals.items()}
        write_model(SavedModel("genes", description, arrays), path)

    @staticmethod
    def from_saved(saved: SavedModel) -> GeneModel:
        description, arrays, signals = dict(saved.description), saved.arrays, {}
        for kind, before in description.pop("before").items():
            check_choice("a signal", kind, WINDOWS)
            weights = arrays[f"{kind} weights"]
            check_number("a signal's place", before, 0, len(weights) + WORD - 1, whole=True)
            cores = check_array(arrays[f"{kind} cores"], "f", (content.WORDS,))
            signals[kind] = Signal(
                cores, check_array(weights, "f", (len(weights), 4**WORD)), before
            )
        parts = Parts(
            check_array(arrays["content"], "f", (len(content.CHAINS), content.WORDS)),
            check_array(arrays["exons"], "f", (3, 2, 2, lengths.SIZE)),
            check_array(arrays["introns"], "f", (lengths.SIZE,)),
            signals,
        )
        balance = Balance(**description.pop("balance"))
        for value in balance:
            check_number("a weight", value, -1e3, 1e3)
        faults = [(str(name), str(reason)) for name, reason in description.pop("faults")]
        model = GeneModel(parts, **description, faults=faults, balance=balance)
        with np.errstate(over="raise"):
            parts.decoder(GeneticCode(model.genetic_code), balance)  # which checks the rest
        return model


def _translated(gene: Gene, letters: str | bytes, code: GeneticCode) -> Gene | None:
    """None without a whole codon. A gene that ends just where its sequence does may be whole."""
    codes = np.concatenate([encode(letters[a:b], encoding_of("dna")) for a, b in gene.cds])
    codes = (codes if gene.strand == "+" else reverse_complement(codes))[gene.phase :]
    protein = code.translate(codes)
    is_at_edge = gene.cds[0][0] == 0 if gene.strand == "+" else gene.cds[-1][1] == len(letters)
    has_start = gene.has_start or (is_at_edge and not gene.phase and protein.startswith("M"))
    if not (residues := ("M" + protein[1:] if has_start else protein).removesuffix("*")):
        return None
    spans_gap = any(b"N" in as_bytes(letters[a:b]).upper() for a, b in gene.introns)
    return replace(
        gene,
        protein=residues,
        has_start=has_start,
        has_stop=protein.endswith("*"),
        spans_gap=spans_gap,
    )


def _placed(gene: Gene, chrom: str, offset: int, name: str) -> Gene:
    cds, exons = (tuple((a + offset, b + offset) for a, b in own) for own in (gene.cds, gene.exons))
    return replace(gene, name=f"{name}.t1", locus=name, chrom=chrom, cds=cds, exons=exons)
