"""The state of the open project, and the background work done on it. Nothing here is a widget."""
