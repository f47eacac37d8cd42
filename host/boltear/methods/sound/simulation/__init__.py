"""Sound that training makes for itself."""
