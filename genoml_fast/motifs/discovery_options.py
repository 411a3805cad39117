"""The settings of motif discovery."""

from dataclasses import dataclass

from genoml_fast.errors import InputError, check_choice, check_number
from genoml_fast.sequences.alphabet import letters_of

WIDEST = 100
MOST_MOTIFS = 100


@dataclass(frozen=True, kw_only=True)
class DiscoveryOptions:
    """As `discover` describes them."""

    n_motifs: int
    min_width: int
    max_width: int
    alphabet: str
    strands: str | None
    mask_lowercase: bool
    held_out: float
    evalue: float
    n_jobs: int | None

    def __post_init__(self) -> None:
        letters_of(self.alphabet)
        check_number("n_motifs", self.n_motifs, 1, MOST_MOTIFS, whole=True)
        check_number("min_width", self.min_width, 3, WIDEST, whole=True)
        check_number("max_width", self.max_width, 3, WIDEST, whole=True)
        if self.max_width < self.min_width:
            raise InputError(
                f"max_width is {self.max_width}, but min_width is {self.min_width}; "
                "set both (--max-width and --min-width)"
            )
        check_number("held_out", self.held_out, 0, 0.9, above=True)
        check_number("evalue", self.evalue, 0, above=True)
        if self.strands is not None:
            check_choice("strands", self.strands, ("both", "forward"))
        if self.both_strands and self.alphabet == "protein":
            raise InputError("proteins have one strand")

    @property
    def both_strands(self) -> bool:
        return self.alphabet == "dna" if self.strands is None else self.strands == "both"
