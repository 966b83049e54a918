"""One page a file: each joins the state to plots and controls."""
