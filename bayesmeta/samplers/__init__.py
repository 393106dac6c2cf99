"""Layer 1: Markov chains over pytrees, in pure JAX. They know no problem and no claim."""
