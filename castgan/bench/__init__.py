"""Time castgan beside a plain baseline."""
