"""Topic detection and tracking in therapy conversations."""
