"""One Accelerate loop, and one file for each method."""
