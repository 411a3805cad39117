from .estimators import SVC as SVC
from .estimators import SVR as SVR
from .estimators import OneClassSVM as OneClassSVM
from .restoring import read_lsgkm as read_lsgkm
from .validation import cross_validate as cross_validate
from .weight_files import KmerWeights as KmerWeights
from .weight_files import read_kmer_weights as read_kmer_weights
