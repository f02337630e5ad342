"""From a table's rows to tensors: frame each image, augment it, and draw into it what a method asks for."""
