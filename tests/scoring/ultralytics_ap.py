"""Print ultralytics' own AP50 and AP50-95 of two folders. A process of its own, since the import patches libraries."""

import os
import sys
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": mkdtemp()}

import numpy as np
import torch
from ultralytics.engine.validator import BaseValidator
from ultralytics.utils.metrics import ap_per_class, box_iou
from ultralytics.utils.ops import xywh2xyxy

folders = list(map(Path, sys.argv[1:]))
validator, parts = SimpleNamespace(iouv=torch.linspace(0.5, 0.95, 10)), []
for name in {path.name for folder in folders for path in folder.iterdir()}:
    truth, found = (
        torch.tensor(np.loadtxt(folder / name, ndmin=2)) if (folder / name).exists() else torch.empty(0, 6)
        for folder in folders
    )
    found = found[found[:, 5].argsort(descending=True)]
    overlaps = box_iou(*(xywh2xyxy(640 * boxes[:, 1:5]) for boxes in (truth, found)))
    right = BaseValidator.match_predictions(validator, found[:, 0], truth[:, 0], overlaps)
    parts.append((right, found[:, 5], found[:, 0], truth[:, 0]))
areas = ap_per_class(*(torch.cat(column).numpy() for column in zip(*parts, strict=True)))[5]
print(areas[0, 0], areas.mean())
