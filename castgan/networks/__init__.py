"""Networks, the devices they run on, and the weights file."""
