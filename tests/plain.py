"""Short, slow versions of the kernels to judge them by, and makers of test input."""

import struct

import numpy as np

import genoml_fast as gf

COMPLEMENT = str.maketrans("ACGTacgt", "TGCAtgca")


def reverse_complement(sequence):
    return sequence.translate(COMPLEMENT)[::-1]


class Matrix:
    """FIMO's integer scores and their exact distribution."""

    def __init__(self, motif, background=None, pseudocount=0.1):
        size = len(motif.letters)
        background = np.full(size, 1 / size) if background is None else np.array(background)
        background = (background + 5e-7) / (background + 5e-7).sum()
        counts = motif.frequencies * motif.sites + pseudocount * background
        log_odds = np.log2(counts / (motif.sites + pseudocount) / background)
        self.offset = np.floor(log_odds.min())
        self.scale = np.floor(1000 / (log_odds.max() - self.offset))
        with_unknown = np.c_[log_odds, np.zeros(motif.width)]
        self.integers = np.floor((with_unknown - self.offset) * self.scale + 0.5).astype(int)
        self.motif = motif

        masses = np.ones(1)
        for row in self.integers:
            longer = np.zeros(len(masses) + 1000)
            for score, share in zip(row, background, strict=False):
                longer[score : score + len(masses)] += share * masses
            masses = longer
        self.pvalues = np.minimum(1, masses[::-1].cumsum()[::-1])

    def windows(self, sequence, strands="+-", average=False):
        """(start, strand, bits, pvalue) of every usable window."""
        letters, width = self.motif.letters.replace("U", "T"), self.motif.width
        size = len(letters)
        text = sequence.upper().replace("U", "T") if size == 4 else sequence.upper()
        codes = np.array([letters.find(letter) % (size + 1) for letter in text], int)
        if len(codes) < width:
            return []
        windows = np.lib.stride_tricks.sliding_window_view(codes, width)
        unknown = (windows == size).sum(axis=1)
        starts = np.flatnonzero(2 * unknown < width if average else unknown == 0)
        found = []
        for strand in strands:
            read = windows[starts]
            if strand == "-":
                read = np.where(read == size, size, 3 - read)[:, ::-1]
            scores = self.integers[np.arange(width), read].sum(axis=1)
            bits = scores / self.scale + width * self.offset
            found += zip(
                starts.tolist(), strand * len(starts), bits, self.pvalues[scores], strict=True
            )
        return found


def scan(motifs, sequences, pvalue, background=None, **options):
    """Rows of chrom, start, end, motif, score, strand, pvalue."""
    matrices = [Matrix(motif, background) for motif in motifs]
    rows = []
    for name, sequence in sequences.items():
        hits = sorted(
            (start, index, strand, bits, p)
            for index, matrix in enumerate(matrices)
            for start, strand, bits, p in matrix.windows(sequence, **options)
            if p <= pvalue
        )
        rows += [
            (name, start, start + motifs[at].width, motifs[at].id, bits, strand, p)
            for start, at, strand, bits, p in hits
        ]
    return rows


def best(motifs, sequences, **options):
    matrices = [Matrix(motif) for motif in motifs]
    return np.array(
        [
            [max((w[2] for w in m.windows(sequence, **options)), default=np.nan) for m in matrices]
            for sequence in sequences
        ]
    )


def assert_same_hits(frame, rows):
    assert rows, "the case has no hits to compare"
    places = frame.select("chrom", "start", "end", "motif", "strand").rows()
    assert places == [(*row[:4], row[5]) for row in rows]
    np.testing.assert_allclose(frame["score"], [row[4] for row in rows], atol=1e-9)
    np.testing.assert_allclose(frame["pvalue"], [row[6] for row in rows], rtol=1e-9)


def random_letters(rng, length, letters="ACGT"):
    return (
        np.frombuffer(letters.encode(), "u1")[rng.integers(len(letters), size=length)]
        .tobytes()
        .decode()
    )


def random_motifs(rng, widths, alphabet="dna"):
    size = 20 if alphabet == "protein" else 4
    return [
        gf.PSFM(
            rng.dirichlet(np.full(size, rng.choice([0.1, 0.3, 1])), width),
            f"m{index}",
            alphabet=alphabet,
            sites=int(rng.integers(5, 500)),
        )
        for index, width in enumerate(widths)
    ]


def awkward_sequences(rng, motifs, length=9000):
    """Planted sites, unknown letters, repeats, and lengths around the sizes of blocks."""
    letters = motifs[0].letters
    unknown = "X" if len(letters) == 20 else "N"
    planted = "".join(site for motif in motifs for site in motif.sample(2, rng))
    mixed = letters * 8 + letters.lower() * 4 + unknown + "B"
    return {
        "planted": planted[:length],
        "empty": "",
        "long": random_letters(rng, length, letters),
        "short": letters[:2],
        "mixed": random_letters(rng, length // 6, mixed),
        "unknown": unknown * (length // 2) + motifs[0].consensus + unknown * 40,
        "repeat": letters[0] * 60 + letters[1:3] * 40,
        "last": random_letters(rng, 63, letters) + motifs[-1].consensus,
    }


def fasta(sequences, width=60):
    return "".join(
        f">{name} description\n"
        + "".join(f"{s[at : at + width]}\n" for at in range(0, len(s), width))
        for name, s in sequences.items()
    )


def two_bit(sequences):
    """UCSC's 2bit format."""

    def blocks(flags):
        edges = np.flatnonzero(np.diff(np.r_[False, flags, False]))
        starts, sizes = edges[::2], edges[1::2] - edges[::2]
        return np.r_[len(starts), starts, sizes].astype("<u4").tobytes()

    index, records = b"", b""
    offset = 16 + sum(5 + len(name) for name in sequences)
    for name, sequence in sequences.items():
        index += bytes([len(name)]) + name.encode() + struct.pack("<I", offset + len(records))
        codes = [max(0, "TCAG".find(letter)) for letter in sequence.upper()]
        quads = np.array(codes + [0] * (-len(codes) % 4), int).reshape(-1, 4) @ [64, 16, 4, 1]
        records += struct.pack("<I", len(sequence)) + blocks([c in "Nn" for c in sequence])
        records += blocks([c.islower() for c in sequence]) + bytes(4) + quads.astype("u1").tobytes()
    return struct.pack("<4I", 0x1A412743, 0, len(sequences), 0) + index + records


class ByRank:
    """A splitter that R can repeat: a sample's fold is its rank in its class, modulo the folds."""

    def __init__(self, count):
        self.count = count

    def get_n_splits(self, X=None, y=None, groups=None):
        return self.count

    def split(self, X, y, groups=None):
        folds = np.tril(np.equal.outer(y, y), -1).sum(axis=1) % self.count
        return ((np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in range(self.count))
