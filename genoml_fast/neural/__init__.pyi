from .convolutional import ConvClassifier as ConvClassifier
from .convolutional import ConvRegressor as ConvRegressor
from .gated import GatedMLP as GatedMLP
