import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from castgan.inference.batching import Batcher

IMAGES = [torch.full((1, 4, 4 + number % 2), float(number)) for number in range(60)]


def doubling_lane(log, fits=99):
    def lane(images):
        time.sleep(0.005)
        if len(images) > fits:
            raise torch.OutOfMemoryError
        log.append((len(images), threading.get_ident()))
        return 2 * torch.stack(images)

    return lane


def through(batcher):
    with ThreadPoolExecutor(30) as callers:
        return list(callers.map(batcher, IMAGES))


def test_each_caller_gets_its_own_result_from_batches_on_every_lane():
    logs = [], []
    results = through(Batcher([doubling_lane(log) for log in logs]))
    assert all(torch.equal(result, 2 * image) for result, image in zip(results, IMAGES, strict=True))
    assert {1} < {1, *(size for log in logs for size, _ in log)} <= {1, 2, 4, 8}
    assert [len({thread for _, thread in log}) for log in logs] == [1, 1]


def test_the_batch_shrinks_until_it_fits_in_memory():
    batcher = Batcher([doubling_lane([], fits=1)])
    assert [result.mean().item() for result in through(batcher)] == list(range(0, 120, 2))
    assert batcher.largest_batch == 1


def test_an_image_that_cannot_fit_raises_in_its_caller():
    with pytest.raises(torch.OutOfMemoryError):
        Batcher([doubling_lane([], fits=0)])(IMAGES[0])
