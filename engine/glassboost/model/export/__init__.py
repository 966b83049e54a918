"""Exports of a model to SQL and XGBoost. What a format cannot hold is refused, never changed."""

SUFFIXES = {"xgboost": ".json", "sql": ".sql"}
