"""The general-purpose controls that pages are built from. They hold no project state."""
