"""A table at a glance, and what in it could mislead its user."""
