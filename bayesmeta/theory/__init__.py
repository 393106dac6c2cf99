"""Layer 4: claims, the catalogue of them, and the stored problems that refute the false ones."""
