"""How good a model is: scores with intervals and baselines, the views behind them, and its cut-off."""
