from . import errors as errors
from . import kernels as kernels
from . import motifs as motifs
from . import plot as plot
from . import sequences as sequences
from . import svm as svm
from .errors import FormatError as FormatError
from .errors import InputError as InputError
from .io.regions import Regions as Regions
from .io.regions import read_regions as read_regions
from .loading import load as load
from .motifs import PSFM as PSFM
from .motifs import Priors as Priors
from .motifs import Scanner as Scanner
from .motifs import enrichment as enrichment
from .motifs import estimate_background as estimate_background
from .motifs import read_motifs as read_motifs
from .motifs import scan as scan
from .motifs import variant_effects as variant_effects
from .motifs import write_hits as write_hits
from .motifs import write_motifs as write_motifs
from .sequences import Sequences as Sequences
from .sequences import matched_regions as matched_regions
from .sequences import read_sequences as read_sequences
from .sequences import shuffle as shuffle

__version__: str
