"""One file for each way to train, over one shared loop."""
