"""Losses and metrics. Importing this loads no compiled code."""

LOSSES = {"squared_error": None, "log_loss": None, "softmax": None}
METRICS = {"auc": None, "rmse": None, "accuracy": None}
