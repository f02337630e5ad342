"""All of the paper's stages, and one report of them."""
