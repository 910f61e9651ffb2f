"""A corpus and a topic model in; a topic for each turn out."""
