"""A trained sound model: its features, votes, events and export. Nothing here trains."""
