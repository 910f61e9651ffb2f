"""Files in; one table of turns and one of sessions out."""
