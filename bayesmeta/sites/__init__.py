"""Layer 1: information between the sites of a NumPyro model, enumerated or sampled."""
