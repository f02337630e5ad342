"""One file for each study. They compose the layers below."""
