"""What the composition and preprocessing studies share: training sets, scoring and the parts of a report."""
