"""Honest estimates of how well estimators predict: whatever learns, learns inside the folds."""

from genoml_fast.evaluation.comparison import Comparison
from genoml_fast.evaluation.protocol import compare
from genoml_fast.evaluation.search import Search
from genoml_fast.evaluation.skew import Subsampled
from genoml_fast.evaluation.splitting import split

__all__ = ["Comparison", "Search", "Subsampled", "compare", "split"]
