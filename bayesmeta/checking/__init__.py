"""Layer 5: computing quantities, judging claims, and looking for counterexamples."""
