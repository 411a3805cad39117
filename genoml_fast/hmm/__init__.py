"""Hidden Markov models over bins of tracks. Nothing here knows of genomes."""

from genoml_fast.hmm.chromhmm import read_chromhmm, write_chromhmm
from genoml_fast.hmm.counts import NegativeBinomial, Poisson
from genoml_fast.hmm.families import Bernoulli, Categorical, Emission
from genoml_fast.hmm.gaussian import Gaussian
from genoml_fast.hmm.letters import letter_chains
from genoml_fast.hmm.model import HMM

__all__ = [
    "HMM",
    "Bernoulli",
    "Categorical",
    "Emission",
    "Gaussian",
    "NegativeBinomial",
    "Poisson",
    "letter_chains",
    "read_chromhmm",
    "write_chromhmm",
]
