"""Why a model predicts what it does: importance, partial dependence, and one row at a time."""
