"""Coherence, held-out scores and agreement with a coder."""
