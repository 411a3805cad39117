"""Learning a gene model from known genes, and then from its own predictions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from zlib import crc32

from genoml_fast._native import Text, count_letters
from genoml_fast.errors import ConvergenceWarning, InputError, check_number, warn
from genoml_fast.genes.checks import checked
from genoml_fast.genes.codons import GeneticCode
from genoml_fast.genes.content import learn_content
from genoml_fast.genes.grammar import WINDOWS, WORD, Parts
from genoml_fast.genes.lengths import learn_lengths
from genoml_fast.genes.loci import Locus, loci_of
from genoml_fast.genes.model import GeneModel
from genoml_fast.genes.reading import GenesLike, as_genes
from genoml_fast.genes.signals import LEAST_SITES, learn_signal
from genoml_fast.genes.structure import Gene
from genoml_fast.labels import named
from genoml_fast.parallel import thread_count
from genoml_fast.sequences.alphabet import encoding_of
from genoml_fast.sequences.collection import Sequences
from genoml_fast.sequences.genome import Genome, open_genome
from genoml_fast.sequences.source import SequencesLike, read_sequences, resolve

LEAST_GENES = 10
MOST_GENES = 5000  # more add time, and little else
LEAST_UTRS = 30
SETTLED = 0.98  # of the exons are the same in two rounds
_TRUSTED_SCORE, _TRUSTED_LENGTH = 10, 300  # of a predicted gene, to be learned from


def train(
    genome: SequencesLike,
    genes: GenesLike,
    *,
    unlabelled: SequencesLike | None = None,
    mask_lowercase: bool = False,
    genetic_code: int = 1,
    utrs: bool | None = None,
    max_rounds: int = 10,
    random_state: int = 0,
    n_jobs: int | None = None,
    on_round: Callable[[int, int], None] | None = None,
) -> GeneModel:
    """Learn from the `genes` of a GFF3 or GTF file, and one transcript of each.

    With `unlabelled` sequence, such as the genome again, it then predicts genes there and learns
    from those too, until they stop changing. UTRs are modelled if 30 genes have both, unless `utrs`
    is False. A transcript that cannot be used is named in a warning, and in the model's `skipped`.
    """
    check_number("max_rounds", max_rounds, 1, whole=True)
    check_number("random_state", random_state, 0, whole=True)
    code, annotated = GeneticCode(genetic_code), as_genes(genes)
    if not annotated:
        raise InputError("the annotation has no CDS features")
    with open_genome(resolve(genome), {gene.chrom for gene in annotated}) as opened:
        sound, faults = checked(annotated, opened, code)
        _report(faults, len(sound), annotated, opened)
        known = loci_of(_at_most(sound, MOST_GENES, random_state), annotated, opened)
    with_utrs = sum(all(locus.gene.utrs) for locus in known)
    if utrs and with_utrs < LEAST_UTRS:
        raise InputError(f"UTRs need {LEAST_UTRS} genes that have both, and there are {with_utrs}")
    learner = Learner(
        code, utrs is not False and with_utrs >= LEAST_UTRS, random_state, thread_count(n_jobs)
    )
    model = GeneModel(learner.parts(known), code.number, len(known), faults)
    if unlabelled is not None:
        sequences = _numbered(unlabelled)
        model = _self_trained(
            model, learner, known, sequences, mask_lowercase, max_rounds, on_round
        )
    return model


class Learner:
    def __init__(
        self, code: GeneticCode, has_utrs: bool, seed: int, threads: int, degree: int = WORD
    ) -> None:
        self.code, self.seed, self.threads, self._degree = code, seed, threads, degree
        self._kinds = [kind for kind in WINDOWS if has_utrs or not kind.startswith("transcript")]

    def parts(self, loci: Sequence[Locus]) -> Parts:
        content, background = learn_content(loci)
        signals = {}
        for kind in self._kinds:
            if signal := learn_signal(
                kind, loci, self.code, background, self.seed, self.threads, self._degree
            ):
                signals[kind] = signal
        if not {"start", "stop"} <= signals.keys():
            raise InputError(
                f"{LEAST_SITES} genes must have some known sequence on both sides, beyond their CDS"
            )
        for pair in ({"donor", "acceptor"}, {"transcript start", "transcript end"}):
            if not pair <= signals.keys():
                signals = {kind: own for kind, own in signals.items() if kind not in pair}
        return Parts(content, *learn_lengths(loci), signals)


def _report(
    faults: list[tuple[str, str]], sound: int, annotated: list[Gene], genome: Genome
) -> None:
    reasons = Counter(reason for _, reason in faults)
    listed = [
        f"{count} because {reason} ({named(name for name, own in faults if own == reason)})"
        for reason, count in reasons.most_common()
    ]
    if absent := [gene.chrom for gene in annotated if gene.chrom not in genome.lengths]:
        listed.append(genome.lacks(absent[0]))
    if 4 * len(faults) > len(annotated) and not absent:
        listed.append("is the genetic code right, and the genome the annotation's?")
    problem = f"skipped {len(faults)} of {len(annotated)} transcripts: {'; '.join(listed)}"
    if sound < LEAST_GENES:
        raise InputError(
            f"training needs {LEAST_GENES} genes with a sound CDS, and there are {sound}"
            + f"; {problem}" * bool(faults)
        )
    if faults:
        warn(problem)


def _at_most(genes: list[Gene], count: int, seed: int) -> list[Gene]:
    """Each gene's lot is its own, so that the choice changes little as the genes do."""
    return sorted(genes, key=lambda gene: crc32(f"{seed} {gene.chrom} {gene.cds[-1]}".encode()))[
        :count
    ]


def _numbered(unlabelled: SequencesLike) -> Sequences:
    """Regions of one chromosome share its name. Letters are checked while they still have it."""
    sequences = read_sequences(unlabelled)
    with sequences.checking("dna"):
        count_letters(Text(sequences.letters), encoding_of("dna"))
    return Sequences(sequences.letters)


def _self_trained(
    model: GeneModel,
    learner: Learner,
    known: list[Locus],
    sequences: Sequences,
    mask_lowercase: bool,
    max_rounds: int,
    on_round: Callable[[int, int], None] | None,
) -> GeneModel:
    annotated = {locus.ending for locus in known}
    previous: set[object] = set()
    with open_genome(sequences, ()) as genome:
        for number in range(1, max_rounds + 1):
            predicted = model.predict(
                sequences, mask_lowercase=mask_lowercase, n_jobs=learner.threads
            )
            trusted = checked(list(filter(_is_trusted, predicted)), genome, learner.code)[0]
            if not trusted:
                warn("no confident gene was found in the unlabelled sequence, so it was not used")
                return model
            exons: set[object] = {
                (gene.chrom, gene.strand, span) for gene in trusted for span in gene.cds
            }
            if len(exons & previous) >= SETTLED * max(len(exons), len(previous)):
                return model
            added = loci_of(_at_most(trusted, MOST_GENES, learner.seed), predicted, genome)
            added = [locus for locus in added if locus.ending not in annotated]
            model = replace(
                model, parts=learner.parts(known + added), rounds=[*model.rounds, len(added)]
            )
            previous = exons
            if on_round:
                on_round(number, len(added))
    warn(f"the predicted genes were still changing after {max_rounds} rounds", ConvergenceWarning)
    return model


def _is_trusted(gene: Gene) -> bool:
    return (gene.score or 0) >= _TRUSTED_SCORE and gene.coding_length >= _TRUSTED_LENGTH
