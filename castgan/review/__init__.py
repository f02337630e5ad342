"""The page on which people review results."""
