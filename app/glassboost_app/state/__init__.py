"""The open project and the work done on it. No widgets."""
