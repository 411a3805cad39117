"""Fisher scores against finite differences of plain log-likelihoods, and the kernel in an SVM."""

import pickle
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from plain_hmm import emission_logs, forward_backward, random_model
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold

import genoml_fast as gf
from genoml_fast.errors import FormatError, InputError, InputWarning
from genoml_fast.hmm import HMM, Bernoulli, Categorical, Gaussian, NegativeBinomial, letter_chains
from genoml_fast.kernels import Fisher, Normalized, Spectrum
from genoml_fast.model_files import reading_model, write_model
from genoml_fast.sequences.alphabet import LETTERS
from genoml_fast.sequences.source import read_sequences
from genoml_fast.svm import SVC

STEP = 1e-5
RAW = {"scale": False, "normalize": False}
MOTIF = gf.PSFM.from_sites(["TGACTCAG", "TGAGTCAG", "TGACTCAT", "TGACTCAG"])


def random_sequences(rng, lengths, letters="ACGT"):
    return ["".join(rng.choice(list(letters), length)) for length in lengths]


def other_strand(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def dense(kernel, sequences):
    return kernel.features(sequences).toarray()


def slope(function):
    return (function(STEP) - function(-STEP)) / (2 * STEP)


def moved_shares(shares, index, step):
    weights = shares.copy()
    weights[index] *= np.exp(step)
    return weights / weights.sum(axis=-1, keepdims=True)


def moved_odds(probability, step):
    odds = probability / (1 - probability) * np.exp(step)
    return odds / (1 + odds)


def motif_log_likelihood(sequence, matrix, prior, background, letters, both_strands):
    """Less that of the background, which has no parameter."""
    ratios = []
    for strand in [sequence, other_strand(sequence)][: 1 + both_strands]:
        for start in range(len(strand) - len(matrix) + 1):
            codes = [letters.find(letter) for letter in strand[start : start + len(matrix)]]
            if -1 not in codes:
                ratios.append(np.prod(matrix[range(len(matrix)), codes] / background[codes]))
    return np.log(1 - prior + prior * np.mean(ratios))


def motif_slopes(sequence, matrix, prior, *settings):
    def by_prior(step):
        return motif_log_likelihood(sequence, matrix, moved_odds(prior, step), *settings)

    def by_cell(cell):
        return lambda step: motif_log_likelihood(
            sequence, moved_shares(matrix, cell, step), prior, *settings
        )

    return [slope(by_prior), *(slope(by_cell(cell)) for cell in np.ndindex(matrix.shape))]


def parameters_of(hmm):
    """Each as its track (or None), attribute and index, in the order of the scores."""
    for name in ("startprob_", "transmat_"):
        yield from ((None, name, index) for index in np.ndindex(getattr(hmm, name).shape))
    for track, emission in enumerate(hmm.emissions_):
        for state in range(hmm.n_states):
            for name, array in vars(emission).items():
                if name != "weights" or array.shape[1] > 1:
                    yield from ((track, name, (state, *at)) for at in np.ndindex(array.shape[1:]))


def moved_hmm(hmm, track, name, index, step):
    hmm = deepcopy(hmm)
    owner = hmm if track is None else hmm.emissions_[track]
    array = getattr(owner, name)
    if isinstance(owner, HMM | Categorical) or name == "weights":
        array[:] = moved_shares(array, index, step)
    elif isinstance(owner, Bernoulli):
        array[index] = moved_odds(array[index], step)
    elif isinstance(owner, Gaussian) and name == "means":
        array[index] += step * owner.variances[index] ** 0.5
    else:
        array[index] *= np.exp(step)
    return hmm


def hmm_slopes(hmm, chain):
    def log_likelihood(parameter):
        def at(step):
            moved = moved_hmm(hmm, *parameter, step)
            return forward_backward(moved, emission_logs(moved, chain.reshape(len(chain), -1)))[0]

        return at

    return np.array([slope(log_likelihood(parameter)) for parameter in parameters_of(hmm)])


@pytest.fixture
def hmm(rng):
    return random_model(rng, 3, ["categorical"])


@pytest.fixture(params=["motif", "motifs", "hmm"])
def kernel(request, hmm):
    smoothed = gf.PSFM(MOTIF.probabilities()[:5], "short", sites=np.inf)
    return {
        "motif": Fisher(MOTIF),
        "motifs": Fisher([MOTIF, smoothed], background=[0.3, 0.2, 0.2, 0.3], site_prior=0.2),
        "hmm": Fisher(hmm, both_strands=True),
    }[request.param]


@pytest.fixture
def examples(rng):
    sequences = random_sequences(rng, rng.integers(30, 50, 60))
    planted = [own[:10] + MOTIF.consensus + own[18:] for own in sequences[:30]]
    return planted + sequences[30:], np.repeat([1, 0], 30)


@pytest.mark.parametrize(
    ("alphabet", "both_strands", "background"),
    [
        ("dna", True, [0.3, 0.2, 0.2, 0.3]),
        ("dna", False, [0.1, 0.2, 0.3, 0.4]),
        ("protein", False, [0.05] * 20),
    ],
)
def test_motif_scores_are_the_gradient(rng, alphabet, both_strands, background):
    letters = LETTERS[alphabet]
    matrices = [rng.dirichlet(np.ones(len(letters)), width) for width in (4, 2)]
    motifs = [gf.PSFM(matrix, alphabet=alphabet, sites=np.inf) for matrix in matrices]
    sequences = random_sequences(rng, [4, 9, 25], letters)
    sequences[2] = sequences[2][:11] + ("N" if alphabet == "dna" else "X") + sequences[2][12:]
    kernel = Fisher(motifs, site_prior=0.3, background=background, both_strands=both_strands, **RAW)
    with pytest.warns(InputWarning, match="unknown letter"):
        scores = dense(kernel, sequences)
    settings = 0.3, np.array(background), letters, both_strands
    for sequence, own in zip(sequences, scores, strict=True):
        expected = np.hstack([motif_slopes(sequence, matrix, *settings) for matrix in matrices])
        assert own == pytest.approx(expected, abs=1e-5)  # a background is smoothed a little


def test_hmm_scores_of_sequences_are_the_gradient(rng, hmm):
    sequences = [*random_sequences(rng, [1, 2, 30]), "acgNNtta"]
    with pytest.warns(InputWarning, match="2 unknown letters"):
        scores = dense(Fisher(hmm, **RAW), sequences)
    for chain, own in zip(letter_chains(sequences), scores, strict=True):
        assert own == pytest.approx(hmm_slopes(hmm, chain), abs=1e-6)


@pytest.mark.parametrize(
    "kinds",
    [["bernoulli", "categorical"], ["gaussian", "poisson"], ["mixture"], ["negative_binomial"]],
)
def test_scores_of_numeric_chains_are_the_gradient(rng, kinds):
    hmm = random_model(rng, 2, kinds)
    chains = [hmm.sample(length, rng)[0] for length in (1, 15)]
    chains[1][3, 0] = np.nan
    for chain, own in zip(chains, hmm.fisher_scores(chains, scale=False), strict=True):
        assert own == pytest.approx(hmm_slopes(hmm, chain), abs=1e-6)


def test_chains_are_scored_independently(rng, monkeypatch):
    monkeypatch.setattr("genoml_fast.hmm.observations._SUMS_AT_ONCE", 1500)
    hmm = random_model(rng, 3, ["poisson", "negative_binomial", "mixture"])
    chains = [hmm.sample(length, rng)[0] for length in (40, 0, 5, 3000, 7, 100, 9, 9)]
    chains[2][:, 0] = np.nan
    together = hmm.fisher_scores(chains)
    alone = np.vstack([hmm.fisher_scores(chain) for chain in chains])
    assert together == pytest.approx(alone, abs=1e-9)
    assert not together[1].any()


def test_scaled_scores_have_unit_variance_where_states_are_plain(rng):
    """The first track gives the state away, so the information is the true one."""
    others = random_model(rng, 2, ["bernoulli", "categorical", "poisson", "negative_binomial"])
    mixture = Gaussian([[0, 50], [100, 150]], [[1, 2], [3, 4]], [[0.3, 0.7], [0.5, 0.5]])
    emissions = [mixture, *others.emissions_]
    emissions[1] = Bernoulli([0.3, 0.6])
    hmm = HMM.from_parameters([0.8, 0.2], [[0.7, 0.3], [0.1, 0.9]], emissions)
    scores = hmm.fisher_scores([hmm.sample(11, rng)[0] for _ in range(3000)], ridge=1e-12)
    assert scores.mean(axis=0) == pytest.approx(0, abs=0.1)
    assert scores.var(axis=0) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(("mean", "size"), [(0.01, 0.5), (5, 2), (300, 0.3), (20, 500)])
def test_negative_binomial_information_is_the_variance_of_its_gradient(mean, size):
    emission, values = NegativeBinomial([mean], [size]), np.arange(50_000.0)
    shares = np.exp(emission.logarithms(values))
    slopes = [emission.gradient(values[[at]], np.ones((1, 1, 1)))[0] for at in range(20_000)]
    variances = (shares[:20_000] * np.vstack(slopes) ** 2).sum(axis=0)
    assert emission.information()[0] == pytest.approx(variances, rel=1e-4)


def test_scaled_motif_scores_have_unit_variance_where_the_site_is_plain(rng):
    motif = gf.PSFM(rng.dirichlet(np.full(4, 20), 5), sites=np.inf)
    kernel = Fisher(motif, site_prior=1, both_strands=False, normalize=False, ridge=1e-12)
    scores = dense(kernel, motif.sample(4000, rng))
    assert scores[:, 1:].var(axis=0) == pytest.approx(1, abs=0.15)


def test_a_wide_motif_does_not_overflow(rng):
    site, other = random_sequences(rng, [300, 300], LETTERS["protein"])
    kernel = Fisher(gf.PSFM.from_sites([site], alphabet="protein"), **RAW)
    assert dense(kernel, [site, other])[:, 0] == pytest.approx([0.5, -0.5])


def test_the_gram_matrix(kernel, examples, monkeypatch):
    sequences, _ = examples
    gram, features = kernel(sequences), dense(kernel, sequences)
    assert gram == pytest.approx(features @ features.T)
    assert np.diag(gram) == pytest.approx(1)
    assert (kernel(sequences, n_jobs=1) == kernel(sequences, n_jobs=3)).all()
    assert kernel(list(map(other_strand, sequences)), sequences) == pytest.approx(gram)
    assert kernel([], sequences).shape == (0, 60)
    monkeypatch.setattr("genoml_fast.kernels.fisher._LETTERS_AT_ONCE", 100)
    assert kernel(sequences[5:6], sequences[:20]) == pytest.approx(gram[5:6, :20], abs=1e-12)


def test_it_combines_with_other_kernels(kernel, examples):
    sequences, _ = examples
    own, words = kernel(sequences), Spectrum(3)(sequences)
    assert (kernel * Spectrum(3))(sequences) == pytest.approx(own * words)
    features = dense(Normalized(3 * kernel + Spectrum(3)), sequences)
    assert features @ features.T == pytest.approx((3 * own + words) / 4)


@pytest.mark.parametrize("cache_size", [None, 0.01])
@pytest.mark.parametrize("is_combined", [False, True])
def test_an_svm_agrees_with_the_precomputed_matrix(kernel, examples, is_combined, cache_size):
    sequences, y = examples
    if is_combined:
        kernel = Normalized(2 * kernel + kernel * Spectrum(2))
    gram = kernel(sequences)
    expected = SVC("precomputed", tol=1e-8).fit(gram, y).decision_function(gram)
    model = SVC(kernel, tol=1e-8, cache_size=cache_size).fit(sequences, y)
    assert model.decision_function(sequences) == pytest.approx(expected, abs=1e-4)


def test_clone_pickle_and_model_file(kernel, examples, tmp_path):
    sequences, y = examples
    for own in (kernel, kernel + Spectrum(3)):
        model = SVC(own).fit(sequences, y)
        model.save(tmp_path / "model.npz")
        loaded, unpickled = gf.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))
        for copy in (loaded, unpickled, clone(model).fit(sequences, y)):
            assert copy.kernel == own
            assert (copy.decision_function(sequences) == model.decision_function(sequences)).all()


def test_a_damaged_model_file(kernel, examples, tmp_path):
    SVC(kernel).fit(*examples).save(path := tmp_path / "model.npz")
    with reading_model(path) as saved:
        saved.description["support"]["kernel"]["model"] = {"start": [1]}
    write_model(saved, path)
    with pytest.raises(FormatError, match="damaged"):
        gf.load(path)


def test_grid_search(hmm, examples):
    grid = [{"kernel__site_prior": [0.1, 0.9]}, {"kernel": [Fisher(hmm)]}]
    search = GridSearchCV(SVC(Fisher(MOTIF)), grid, cv=3, error_score="raise").fit(*examples)
    assert isinstance(search.best_estimator_.kernel.model, gf.PSFM)
    assert search.best_score_ > 0.9


def test_scanning_and_mutagenesis_find_the_site(examples, rng):
    model = SVC(Fisher(MOTIF)).fit(*examples)
    sequence = "A" * 100 + MOTIF.consensus + "A" * 100
    best = model.scan([sequence], window=20, step=1).sort("score").row(-1, named=True)
    assert 88 <= best["start"] <= 100
    assert 100 <= model.mutagenesis([sequence])[0].min(axis=0).argmin() < 108


def test_a_sequence_without_a_gradient_is_like_no_other():
    flat = HMM.from_parameters([1], [[1]], [Categorical([[0.25] * 4])])
    assert Fisher(flat)(["ACGT", "AAAA"]) == pytest.approx(np.diag([0, 1]))


def test_mistakes(rng, hmm):
    protein = gf.PSFM.from_sites(["MKV"], alphabet="protein")
    three_letters = HMM.from_parameters([1], [[1]], [Categorical([[0.5, 0.25, 0.25]])])
    without_t = HMM.from_parameters([1], [[1]], [Categorical([[0.5, 0.25, 0.25, 0]])])
    mistakes = {
        "read_motifs": lambda: Fisher("motifs.meme"),
        "a list of them": lambda: Fisher([]),
        "one alphabet": lambda: Fisher([MOTIF, protein]),
        "one strand": lambda: Fisher(protein, both_strands=True),
        "site_prior must": lambda: Fisher(MOTIF, site_prior=0),
        "ridge must": lambda: replace(Fisher(MOTIF), ridge=-1),
        "scale must": lambda: Fisher(MOTIF, scale="yes"),
        "needs a pseudocount": lambda: Fisher(MOTIF, pseudocount=0),
        "has 3 letters": lambda: Fisher(MOTIF)(["ACG"]),
        "fitted HMM": lambda: Fisher(HMM()),
        "fisher_scores": lambda: Fisher(random_model(rng, 2, ["gaussian"])),
        "emits 3 letters": lambda: Fisher(three_letters),
        "background is for motifs": lambda: Fisher(hmm, background=[0.25] * 4),
        "does not fit its model": lambda: SVC(Fisher(hmm)).set_params(kernel__model__n_states=5),
        "letter 2 of the sequence that begins ACTG": lambda: Fisher(without_t)(["ACG", "ACTG"]),
        "bin 0 of chain 1": lambda: without_t.fisher_scores(letter_chains(["A", "T"])),
        "'E'": lambda: letter_chains(["ACGE"]),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(InputError, match=message):
            mistake()


def test_a_background_file_is_read_once(write):
    path = write("background.txt", "A 0.3\nC 0.2\nG 0.2\nT 0.3\n")
    kernel = Fisher(MOTIF, background=path)
    path.unlink()
    assert kernel == Fisher(MOTIF, background=[0.3, 0.2, 0.2, 0.3])


# The figures of docs/kernels.md, which `pytest -s` shows. Training data decide every setting.

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
COSTS = [0.1, 1, 10]


def read_set(data, name):
    paths = (data / f"sequences/{name}_{side}.fa.gz" for side in ("pos", "neg"))
    positives, negatives = (list(read_sequences(path)) for path in paths)
    labels = np.repeat([1, 0], [len(positives), len(negatives)])
    return np.array(positives + negatives, object), labels


@pytest.mark.parametrize(("select", "least"), [(["MA0501.2", "MA0841.2"], 0.55), (None, 0.9)])
def test_real_peaks_with_a_motif(data, select, least):
    (train, y), (test, truth) = read_set(data, "nfe2_train"), read_set(data, "nfe2_test")
    motifs = gf.read_motifs(data / "motifs/jaspar2024_vertebrates.meme", select=select)
    best_scores = gf.Scanner(motifs).best(train)
    motif = motifs[np.argmax([roc_auc_score(y, column) for column in best_scores.T])]
    grid = {"kernel__normalize": [True, False], "C": COSTS}
    search = GridSearchCV(SVC(Fisher(motif)), grid, scoring="roc_auc", cv=FOLDS).fit(train, y)
    # The first score rises with the likelihood ratio.
    own_train = roc_auc_score(y, dense(Fisher(motif, **RAW), train)[:, 0])
    own_test = roc_auc_score(truth, dense(Fisher(motif, **RAW), test)[:, 0])
    svm_test = search.score(test, truth)
    print(motif, search.best_params_, f"SVM {search.best_score_:.3f} {svm_test:.3f}")
    print(f"likelihood ratio {own_train:.3f} {own_test:.3f}")
    assert min(own_test, svm_test) > least


def protein_hmm(sequences, states):
    hmm = HMM(states, "categorical", max_iter=50, tol=None, emission_prior=20)
    return hmm.fit(letter_chains(sequences, "protein"))


def protein_aurocs(train, y, test, truth, states):
    """Of the likelihood ratio per residue, and then of an SVM for each cost."""
    positive, negative = (protein_hmm(train[y == label], states) for label in (1, 0))
    chains = letter_chains(test, "protein")
    scores = [[(positive.score(own) - negative.score(own)) / len(own) for own in chains]]
    scores += [SVC(Fisher(positive), C=C).fit(train, y).decision_function(test) for C in COSTS]
    return [roc_auc_score(truth, own) for own in scores]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*unknown letters")
def test_real_proteins_with_an_hmm(data):
    (train, y), test = read_set(data, "scop_1.1_train"), read_set(data, "scop_1.1_test")
    sizes, validated = [2, 4, 8], []
    for states in sizes:
        by_fold = [
            protein_aurocs(train[fitted], y[fitted], train[held], y[held], states)
            for fitted, held in FOLDS.split(train, y)
        ]
        validated.append(np.mean(by_fold, axis=0))
    validated = np.array(validated)
    for name, columns in {"likelihood ratio": [0], "SVM": [1, 2, 3]}.items():
        size, column = np.argwhere(validated == validated[:, columns].max())[0]
        tested = protein_aurocs(train, y, *test, sizes[size])[column]
        print(name, f"{sizes[size]} states {validated[size, column]:.3f} {tested:.3f}")
    assert validated.min() > 0.9
