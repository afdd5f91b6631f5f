"""Takes C's loops over raw pointers to the vectorizer, as the same nest over slices.

`loops`, `statements` and `expressions` run the nest on symbols, and leave a `record`. From that, `safe_nest` writes the
nest over `slices`, and `lending` the function that checks what was assumed and makes those.
"""
