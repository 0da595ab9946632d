"""k-modes and k-prototypes: k-means's seeding, loop and refinement, on rows of numbers and categories."""
