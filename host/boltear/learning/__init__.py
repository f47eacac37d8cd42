"""Machine learning that any method may use: forests, searches, splits and scores."""
