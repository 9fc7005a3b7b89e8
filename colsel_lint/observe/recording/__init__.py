"""Runs inside the program: hooks on the libraries, and a log of their calls with copies of the matrices."""
