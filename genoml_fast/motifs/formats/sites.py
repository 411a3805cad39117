"""Motifs as their sites: a .sites file (JASPAR's, or aligned FASTA), or a site on each line."""

import re

from genoml_fast.io.files import FilePath, format_error, without_compression
from genoml_fast.motifs.formats.common import FOUND_SEQUENCES
from genoml_fast.motifs.parsing import blaming
from genoml_fast.motifs.psfm import PSFM

_SITE = re.compile("[ACGTUNBDHKMRSVWY]+", re.IGNORECASE)
_FLANKS = re.compile("[a-z]")


def read_sites(path: FilePath, lines: list[str], default_id: str) -> list[PSFM]:
    """Nothing, if the lines are not sites."""
    headers: list[list[str]] = []
    sites: list[str] = []
    for line in map(str.strip, lines):
        if line.startswith(">"):
            headers.append(line[1:].split())
            sites.append("")
        elif line and not line.startswith("#"):
            if not _SITE.fullmatch(line):
                return []
            sites.append(sites.pop() + line if headers else line)
    if not headers and len(sites) < 2:  # a lone word is more likely the start of a cut file
        return []

    # JASPAR heads each site with the motif's id, its name and a number, and has lower-case flanks.
    groups: dict[tuple[str, ...], list[str]] = {}
    is_jaspar = headers and all(len(words) == 3 and words[2].isdecimal() for words in headers)
    if is_jaspar and len({words[0] for words in headers}) < len(headers):
        for words, site in zip(headers, sites, strict=True):
            groups.setdefault(tuple(words[:2]), []).append(_FLANKS.sub("", site))
    elif headers and without_compression(path).suffix.lower() != ".sites":
        raise format_error(path, FOUND_SEQUENCES + " (aligned sites go in a file named .sites)")
    else:
        groups[default_id,] = sites
    motifs = []
    for title, members in groups.items():
        letters = "".join(members).upper()
        alphabet = "rna" if "U" in letters and "T" not in letters else "dna"
        with blaming(path, None, title[0]):
            motifs.append(PSFM.from_sites(members, *title, alphabet=alphabet))
    return motifs
