import numpy as np
import plain
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch

import genoml_fast as gf


def test_stacks_are_as_tall_as_the_information():
    motif = gf.PSFM.from_sites(["ACA", "AGC", "ACG", "AGT"])
    ax = gf.plot.logo(motif, Figure().add_subplot())
    boxes = [patch.get_path().get_extents() for patch in ax.patches if isinstance(patch, PathPatch)]
    tops = [max((b.y1 for b in boxes if b.x0 < at < b.x1), default=0) for at in (1, 2, 3)]
    np.testing.assert_allclose(tops, [2, 1, 0], atol=1e-3)


@pytest.mark.parametrize("alphabet", ["rna", "protein"])
def test_saved_titles_stay_text(rng, tmp_path, alphabet):
    (motif,) = plain.random_motifs(rng, [3], alphabet)
    gf.plot.save_logos(
        gf.PSFM(motif.frequencies, r"$\bad{$", alphabet=alphabet), tmp_path / "a.svg"
    )
    assert r"$\bad{$" in (tmp_path / "a.svg").read_text()
