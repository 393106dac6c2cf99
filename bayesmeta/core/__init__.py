"""Layer 0: the core types, exact reading of keys, arithmetics and expression trees."""
