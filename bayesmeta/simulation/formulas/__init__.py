"""Terms of the notation on a problem of programs, bounded from independent runs.

`interpreter.py` turns a term into a graph of `variables`, over `objects` that `measuring.py`
simulates. `statistics.py` holds the means and entropies in it, and `figures.py` reads the graph.
"""
