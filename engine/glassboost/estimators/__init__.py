"""The scikit-learn estimators. Only this package imports scikit-learn."""

from glassboost.extras import optional_imports

with optional_imports("An estimator"):
    from glassboost.estimators.classifier import GlassboostClassifier
    from glassboost.estimators.ranker import GlassboostRanker
    from glassboost.estimators.regressor import GlassboostRegressor

__all__ = ["GlassboostClassifier", "GlassboostRanker", "GlassboostRegressor"]
