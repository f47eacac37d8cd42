"""The real boards: one file for each family, behind the seam in boltear_edge.board."""
