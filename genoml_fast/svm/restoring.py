"""Estimators from the machines that files hold."""

from copy import deepcopy
from typing import Any

import numpy as np

from genoml_fast.io.files import FilePath
from genoml_fast.svm import lsgkm
from genoml_fast.svm.estimators import SAVED_ATTRIBUTES, SVC, SVR, BaseSVM, OneClassSVM
from genoml_fast.svm.examples import SequenceExamples, VectorExamples
from genoml_fast.svm.machine import Machine


def as_estimator(machine: Machine) -> BaseSVM:
    """The estimator of a machine that came from a file."""
    parameters, support = dict(machine.parameters), machine.support
    if isinstance(parameters.get("class_weight"), list):
        parameters["class_weight"] = dict(parameters["class_weight"])
    if isinstance(support, SequenceExamples):
        parameters["kernel"] = deepcopy(support.kernel)
    elif isinstance(support, VectorExamples):
        parameters["kernel"] = support.kernel.name
    else:
        parameters["kernel"] = "precomputed"
    kinds = {kind.__name__: kind for kind in (SVC, SVR, OneClassSVM)}
    estimator: BaseSVM = kinds[machine.estimator](**parameters)
    estimator._machine = machine
    for name in SAVED_ATTRIBUTES:
        if isinstance(value := machine.attributes.get(name), list):
            value = np.array(value, object if name == "feature_names_in_" else float)
        if value is not None:
            setattr(estimator, name, value)
    if isinstance(support, VectorExamples) and estimator.n_features_in_ != support.vectors.shape[1]:
        raise ValueError("its vectors do not have its number of features")
    return estimator


def read_lsgkm(path: FilePath, *, compatible: bool = False, n_jobs: int | None = None) -> Any:
    """An LS-GKM model file as a fitted `SVC` with the classes -1 and 1, or as an `SVR`.

    Its support vectors are read as LS-GKM read them. With `compatible`, so are the sequences that
    it scores: N counts as A, and only the first 2,047 letters are used.
    """
    return as_estimator(lsgkm.read_machine(path, compatible)).set_params(n_jobs=n_jobs)
