"""Partially Labeled LDA, fitted by CVB0."""
