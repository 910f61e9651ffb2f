"""A topic for each turn, and how topics pass between the speakers."""
