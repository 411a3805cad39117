"""Planted classes. The legacy generator gives the same numbers in every version of NumPy."""

import numpy as np
import pytest


@pytest.fixture
def blobs():
    def draw(count, features=3, spread=1.0):
        classes = np.arange(count) % 3
        noise = np.random.RandomState(0).normal(0, spread, (count, features))
        return 4 * np.eye(3)[classes][:, np.arange(features) % 3] + noise, classes

    return draw


@pytest.fixture
def rings():
    def draw(count, centers=((0, 0), (0, 0)), radii=(1, 3)):
        random, classes = np.random.RandomState(0), np.arange(count) % 2
        angles = random.uniform(0, 2 * np.pi, count)
        lengths = np.take(radii, classes) + random.normal(0, 0.05, count)
        offsets = lengths[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        return np.array(centers)[classes] + offsets, classes

    return draw
