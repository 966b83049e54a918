"""Turning the models of XGBoost, LightGBM, CatBoost and scikit-learn into a `Model`.

Each library has a module that reads its format into a `ForeignModel`. `assembly.py` makes the `Model` of
that, and `opening.py` has `import_model`. None of those libraries is imported.
"""
