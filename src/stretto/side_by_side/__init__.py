"""Calls the old and the new version of each changed function on the same arguments. `judging.py` is the way in."""
