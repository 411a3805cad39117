"""The position-specific frequency matrix (Libbrecht and Noble 2015, section 3)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genoml_fast import _native
from genoml_fast.errors import InputError, quoted, some_of, warn
from genoml_fast.motifs.background import BackgroundLike, checked_background, resolve_background
from genoml_fast.motifs.dirichlet import PriorLike, as_prior
from genoml_fast.sequences.alphabet import encode, encoding_of, letters_of

DEFAULT_PSEUDOCOUNT = 0.1
DEFAULT_SITES = 20
MANY_SITES = 1e9  # files state it for smoothed motifs, so that a pseudocount changes nothing
ROUNDING_TOLERANCE = 0.05  # how far from 1 a row of printed frequencies may add up


@dataclass(frozen=True, eq=False, repr=False)
class PSFM:
    """A motif: the frequency of each letter at each position.

    Attributes:
        frequencies: Positions x letters, as observed. Each row adds up to 1.
        id: What hits call the motif.
        name: A second name, such as the factor's. It is the id unless given.
        alphabet: "dna", "rna" or "protein".
        sites: The number of sites behind the frequencies, which the pseudocount is weighed
            against. Infinite if they are smoothed already.
        background: What the motif's file states, if anything.
        evalue: The significance of a motif that `discover` found, or what its MEME file states.
    """

    frequencies: NDArray[np.float64]
    id: str = "motif"
    name: str = ""
    _: KW_ONLY
    alphabet: str = "dna"
    sites: float = DEFAULT_SITES
    background: NDArray[np.float64] | None = None
    evalue: float | None = None

    def __post_init__(self) -> None:
        matrix = _checked_matrix(self.frequencies, self.alphabet)
        totals = matrix.sum(axis=1, keepdims=True)
        errors = np.abs(totals - 1)
        if (largest := errors.max()) > ROUNDING_TOLERANCE:
            worst = errors.argmax()
            raise InputError(
                f"the frequencies at position {worst + 1} add up to {totals[worst, 0]:.4g}, not 1; "
                "are they counts, or transposed?"
            )
        if largest > 1e-5:  # FIMO leaves smaller errors in place, and they can move a rounded score
            matrix = np.where(errors > 1e-5, matrix / totals, matrix)
        if not self.sites > 0:
            raise InputError(f"the number of sites must be positive, not {self.sites}")
        matrix.flags.writeable = False
        vars(self).update(frequencies=matrix, id=str(self.id), name=str(self.name or self.id))
        if self.background is not None:
            vars(self).update(background=checked_background(self.background, self.alphabet))

    @classmethod
    def from_counts(
        cls,
        counts: ArrayLike,
        id: str = "motif",
        name: str = "",
        *,
        alphabet: str = "dna",
        prior: PriorLike | None = None,
    ) -> PSFM:
        """From positions x letters counts. The first position's total is the number of sites.

        With a `DirichletMixture` or its file as `prior`, the frequencies are its posterior means,
        and no pseudocount is added later.
        """
        matrix = _checked_matrix(counts, alphabet)
        if prior is not None:
            means = as_prior(prior, alphabet).posterior_mean(matrix)
            return cls(means, id, name, alphabet=alphabet, sites=math.inf)
        totals = matrix.sum(axis=1, keepdims=True)
        if not totals.all():
            raise InputError(f"position {totals.argmin() + 1} has no counts")
        return cls(matrix / totals, id, name, alphabet=alphabet, sites=float(totals[0, 0]))

    @classmethod
    def from_sites(
        cls,
        sites: Iterable[str],
        id: str = "motif",
        name: str = "",
        *,
        alphabet: str = "dna",
        prior: PriorLike | None = None,
    ) -> PSFM:
        """From aligned sites, with any `prior`. An unknown letter counts for nothing."""
        codes = _encode_sites(sites, alphabet, None)
        if not codes.size:
            raise InputError("a motif needs at least one site with at least one letter")
        counts = (codes[:, :, None] == np.arange(len(letters_of(alphabet)))).sum(axis=0)
        motif = cls.from_counts(counts, id, name, alphabet=alphabet, prior=prior)
        return replace(motif, sites=len(codes)) if prior is None else motif

    @classmethod
    def from_log_odds(
        cls,
        scores: ArrayLike,
        id: str = "motif",
        name: str = "",
        *,
        base: float = 2,
        background: BackgroundLike = "uniform",
        alphabet: str = "dna",
    ) -> PSFM:
        """From positions x letters scores in logarithms to `base`. No pseudocount is added."""
        matrix = _checked_matrix(scores, alphabet, signed=True)
        if matrix.min() >= 0 and matrix.any():
            raise InputError(
                "log-odds have negative entries; these look like counts or frequencies"
            )
        if not 1 < base < math.inf:
            raise InputError(f"the base of the logarithm must be above 1, not {base}")
        weights = float(base) ** (matrix - matrix.max(axis=1, keepdims=True))
        weights *= resolve_background(background, alphabet, [None])
        return replace(cls.from_counts(weights, id, name, alphabet=alphabet), sites=math.inf)

    def __repr__(self) -> str:
        return f"<PSFM {self.id}{f' {self.name}' * (self.name != self.id)}: {self.consensus}>"

    @property
    def width(self) -> int:
        return len(self.frequencies)

    @property
    def letters(self) -> str:
        """The order of the columns."""
        return letters_of(self.alphabet)

    @property
    def consensus(self) -> str:
        """The most frequent letter at each position; of equals, the first in the alphabet.

        Where a profile says no more than its background, it is N, or X in proteins.
        """
        codes = self.frequencies.argmax(axis=1)
        if self.sites >= MANY_SITES and self.background is not None:
            codes[np.abs(self.frequencies - self.background).max(axis=1) < 1e-8] = -1
        letters = self.letters + ("X" if self.alphabet == "protein" else "N")
        return "".join(letters[code] for code in codes)

    def reverse_complement(self) -> PSFM:
        if self.alphabet == "protein":
            raise InputError("a protein motif has no reverse complement")
        background = None if self.background is None else self.background[::-1]
        return replace(self, frequencies=self.frequencies[::-1, ::-1], background=background)

    def probabilities(
        self, background: BackgroundLike = "uniform", pseudocount: float = DEFAULT_PSEUDOCOUNT
    ) -> NDArray[np.float64]:
        """The frequencies after adding `pseudocount` sites, drawn from the background."""
        return _smoothed([self], self._resolve(background), pseudocount)

    def log_odds(
        self, background: BackgroundLike = "uniform", pseudocount: float = DEFAULT_PSEUDOCOUNT
    ) -> NDArray[np.float64]:
        """Positions x letters scores in bits, before a scan rounds them."""
        return _log_odds([self], self._resolve(background), pseudocount)

    def information_content(
        self, background: BackgroundLike = "uniform", pseudocount: float = 0
    ) -> NDArray[np.float64]:
        """Bits at each position: the relative entropy to the background."""
        expected = self._resolve(background)
        observed = _smoothed([self], expected, pseudocount)
        bits = observed * np.log2(np.where(observed > 0, observed / expected, 1))
        return np.asarray(bits.sum(axis=1))

    def likelihood(
        self,
        site: str,
        background: BackgroundLike = "uniform",
        pseudocount: float = DEFAULT_PSEUDOCOUNT,
    ) -> float:
        """The probability of a site. Unknown letters are summed over."""
        return self._product(self.probabilities(background, pseudocount), site)

    def likelihood_ratio(
        self,
        site: str,
        background: BackgroundLike = "uniform",
        pseudocount: float = DEFAULT_PSEUDOCOUNT,
    ) -> float:
        """How much likelier a site is under the motif than under the background."""
        return self._product(2 ** self.log_odds(background, pseudocount), site)

    def pvalue(
        self,
        score: float,
        background: BackgroundLike = "uniform",
        pseudocount: float = DEFAULT_PSEUDOCOUNT,
    ) -> float:
        """The chance that a window drawn from the background scores this many bits or more."""
        library = compile_library([self], self._resolve(background), pseudocount, "fraction", 1)
        return float(library.pvalues([0], [score], 1)[0])

    def threshold(
        self,
        pvalue: float,
        background: BackgroundLike = "uniform",
        pseudocount: float = DEFAULT_PSEUDOCOUNT,
    ) -> float:
        """The bits that a window needs for this p-value; infinite if none can have it."""
        if not 0 < pvalue <= 1:
            raise InputError(f"pvalue must be above 0 and at most 1, not {pvalue}")
        library = compile_library([self], self._resolve(background), pseudocount, "pvalue", pvalue)
        return float(library.thresholds()[0]) if library.level_counts()[0] else math.inf

    def sample(
        self, count: int = 1, random_state: int | np.random.Generator | None = None
    ) -> list[str]:
        """Sites drawn from the frequencies."""
        cumulative = self.frequencies.cumsum(axis=1)
        draws = np.random.default_rng(random_state).random((count, self.width, 1))
        codes = (draws * cumulative[:, -1:] >= cumulative).sum(axis=2)
        letters = np.frombuffer(self.letters.encode(), np.uint8)
        return [site.tobytes().decode() for site in letters[codes]]

    def _resolve(self, background: BackgroundLike) -> NDArray[np.float64]:
        return resolve_background(background, self.alphabet, [self.background])

    def _product(self, factors: NDArray[np.float64], site: str) -> float:
        codes = _encode_sites([site], self.alphabet, self.width)[0]
        known = np.flatnonzero(codes < len(self.letters))
        return float(factors[known, codes[known]].prod())


def compile_library(
    motifs: Sequence[PSFM],
    background: NDArray[np.float64],
    pseudocount: float,
    threshold_kind: str,
    threshold: float,
    *,
    mask_lowercase: bool = False,
    keep_unknown: bool = False,
    priors: tuple[list[float], list[float], float, float] | None = None,
    threads: int = 1,
) -> _native.Library:
    """The core's integer form of motifs that share an alphabet."""
    if pseudocount == 0:
        with_zeros = (motif.id for motif in motifs if not motif.frequencies.all())
        if first := next(with_zeros, None):
            raise InputError(f"motif {first} has a frequency of 0, so it needs a pseudocount")
    return _native.Library(
        _log_odds(motifs, background, pseudocount),
        [motif.width for motif in motifs],
        background.tolist(),
        encoding_of(motifs[0].alphabet, mask_lowercase),
        keep_unknown,
        _native.ThresholdKind.__members__[threshold_kind],
        threshold,
        priors,
        threads,
    )


def _smoothed(
    motifs: Sequence[PSFM], background: NDArray[np.float64], pseudocount: float
) -> NDArray[np.float64]:
    """The motifs' rows, one motif below the other."""
    if not 0 <= pseudocount < math.inf:
        raise InputError(f"the pseudocount must be 0 or more, not {pseudocount}")
    sites = np.repeat([motif.sites for motif in motifs], [motif.width for motif in motifs])
    frequencies = np.concatenate([motif.frequencies for motif in motifs])
    return _native.smoothed(frequencies, sites[:, None], background, pseudocount)


def _log_odds(
    motifs: Sequence[PSFM], background: NDArray[np.float64], pseudocount: float
) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):
        return np.log2(_smoothed(motifs, background, pseudocount) / background)


def _checked_matrix(values: Any, alphabet: str, signed: bool = False) -> NDArray[np.float64]:
    letters = letters_of(alphabet)
    if hasattr(values, "columns") or isinstance(values, dict):
        by_letter = {str(key).upper(): values[key] for key in getattr(values, "columns", values)}
        if set(letters) <= set(by_letter):  # named columns may come in any order
            values = list(zip(*(by_letter[letter] for letter in letters), strict=True))
    try:
        matrix = np.array(values, float, order="C") if np.isrealobj(values) else np.empty(0)
    except (TypeError, ValueError):
        raise InputError(f"expected a matrix of numbers with the columns {letters}") from None
    if matrix.ndim != 2 or matrix.shape[1] != len(letters):
        hint = "; is it transposed?" if matrix.shape[:1] == (len(letters),) else ""
        raise InputError(f"expected positions x {len(letters)} letters, not {matrix.shape}{hint}")
    if not 1 <= len(matrix) <= _native.MAX_MOTIF_WIDTH:
        raise InputError(f"a motif has 1 to {_native.MAX_MOTIF_WIDTH} positions, not {len(matrix)}")
    if not math.isfinite(matrix.sum()):
        raise InputError("a motif's values must be finite")
    if not signed and matrix.min() < 0:
        raise InputError("negative entries mean scores, not counts or frequencies")
    return matrix


def _encode_sites(sites: Iterable[str], alphabet: str, width: int | None) -> NDArray[np.uint8]:
    if isinstance(sites, str):
        raise InputError(f"expected a list of sites; add brackets: [{quoted(sites, 12)}]")
    encoding = encoding_of(alphabet)
    rows = []
    for site in map(str, sites):
        rows.append(codes := encode(site, encoding))
        if (codes > encoding.size).any():
            raise InputError(f"the site {quoted(site)} has letters outside the {alphabet} alphabet")
        if len(codes) != (width := width or len(codes)):
            raise InputError(f"the site {quoted(site)} has {len(codes)} letters, not {width}")
    return np.array(rows, np.uint8)


def with_distinct_ids(motifs: list[PSFM]) -> list[PSFM]:
    if len(motifs) > _native.MAX_MOTIFS:
        raise InputError(f"a scan takes at most {_native.MAX_MOTIFS} motifs, not {len(motifs)}")
    taken = {motif.id for motif in motifs}
    copies: dict[str, int] = {}
    distinct = []
    for motif in motifs:
        id = motif.id
        copies[id] = copies.get(id, 0) + 1
        if copies[id] > 1:
            while f"{id}_{copies[id]}" in taken:
                copies[id] += 1
            motif = replace(motif, id=f"{id}_{copies[id]}")
        distinct.append(motif)
    if repeated := [id for id, count in copies.items() if count > 1]:
        warn(f"motifs that repeat an id get _2, _3 and so on after it: {some_of(repeated)}")
    return distinct
