"""Layer 6: tables, JSON, HTML, LaTeX and plots. Nothing is computed here."""
