"""Progress, figures and static HTML."""
