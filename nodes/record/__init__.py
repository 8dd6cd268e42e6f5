"""Any message as rows of a CSV or JSON Lines file, and recordings that can be replayed."""
