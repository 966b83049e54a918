"""The three views of the Explain page."""
