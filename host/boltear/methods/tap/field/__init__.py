"""The default recipe: cues that temperature, a phone and a room cannot fake."""
