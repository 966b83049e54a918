"""The window's pages, one in each file. A page connects the state to plots and controls."""
