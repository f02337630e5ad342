"""What Pix2Pix can learn from besides the paper's two losses, one in each file."""
