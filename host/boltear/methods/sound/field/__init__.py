"""The default recipe: an alarm for a site."""
