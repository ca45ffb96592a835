"""Checks of the library's results against other software. `./run compare` runs them."""
