"""Drawings as plain shapes, and their rendering as SVG, PDF and PNG."""
