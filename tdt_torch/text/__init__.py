"""Turns in; words, a vocabulary and a sparse corpus out."""
