"""File to radiograph and back; reversible resize and pad."""
