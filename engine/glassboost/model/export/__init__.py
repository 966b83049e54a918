"""A model in another runtime's terms. What a format cannot hold is refused, never changed."""

SUFFIXES = {"xgboost": ".json", "sql": ".sql"}
