"""The files that come with Glassboost: sample tables, lessons, icons and themes."""
