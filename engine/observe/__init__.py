"""A run's counters, summary, previews and traces."""
