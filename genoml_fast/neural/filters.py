"""First-layer filters as motifs, from the sites that excite them most, as in DeepBind."""

import numpy as np
from numpy.typing import NDArray

from genoml_fast import _native
from genoml_fast.motifs.psfm import PSFM
from genoml_fast.neural.backend import torch
from genoml_fast.neural.batches import rows_by_length
from genoml_fast.neural.network import Network
from genoml_fast.sequences.alphabet import reverse_complement


def filter_motifs(network: Network, text: _native.Text, threshold: float) -> list[PSFM]:
    """Each sequence gives its best site, if that reaches `threshold` of the filter's highest."""
    architecture = network.architecture
    width = architecture.filter_width
    scores, strands, starts = _best_sites(network, text)
    forward = text.letters()
    letters = forward, list(map(reverse_complement, forward)) if strands.any() else []
    motifs = []
    for index, own in enumerate(scores.T):
        rows = np.flatnonzero((own > 0) & (own >= threshold * own.max(initial=0)))
        places = zip(rows, strands[rows, index], starts[rows, index], strict=True)
        sites = [letters[strand][row][at : at + width].decode() for row, strand, at in places]
        if sites:
            motifs.append(PSFM.from_sites(sites, f"filter_{index}", alphabet=architecture.alphabet))
    return motifs


def _best_sites(
    network: Network, text: _native.Text
) -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.int64]]:
    """Activation, strand and start, as sequences x filters, among windows of known letters."""
    width, shape = network.architecture.filter_width, (len(text), network.architecture.n_filters)
    scores = np.zeros(shape, np.float32)
    strands, starts = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for rows in rows_by_length(text):
        letters = network.batch_of(text.take(rows)).letters
        if letters.shape[2] < width:
            break
        is_whole = letters.sum(dim=1, keepdim=True).unfold(2, width, 1).all(dim=3)
        with torch.no_grad():
            inside = network.filter_scores(letters).narrow(2, (width - 1) // 2, is_whole.shape[2])
        best, at = torch.unflatten(inside * is_whole, 0, (-1, len(rows))).max(dim=3)
        best, strand = best.max(dim=0)
        scores[rows], strands[rows] = best.numpy(), strand.numpy()
        starts[rows] = at.gather(0, strand[None])[0].numpy()
    return scores, strands, starts
