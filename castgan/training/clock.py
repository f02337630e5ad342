"""Fit a run into a given time, on hardware of any speed."""

import time

SETTLING_SHARE = 0.15  # of the time; the first steps are slow, since they read the images


class Deadline:
    def __init__(self, seconds: float, first_step: int) -> None:
        self.started, self.seconds, self.first_step = time.monotonic(), seconds, first_step

    def last_step(self, step: int, latest: int) -> int:
        """What the learning rate's fall aims at."""
        return latest if self._used_share() < SETTLING_SHARE else self.likely_last_step(step, latest)

    def likely_last_step(self, step: int, latest: int) -> int:
        """The step at which the time will be up at the pace so far, and at most `latest`."""
        return min(max(self.first_step + int((step - self.first_step) / self._used_share()), step), latest)

    def _used_share(self) -> float:
        return (time.monotonic() - self.started) / self.seconds
