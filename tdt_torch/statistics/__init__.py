"""Tracked topics in; transitions, who leads and differences between groups out."""
