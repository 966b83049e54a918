"""The larger parts of pages, and the dialogs. Unlike plain widgets, they are connected to the state."""
