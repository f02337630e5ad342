"""What a result shows that its input or its target does not. Images are in the standard view, at 512 pixels."""

import cv2
import numpy as np
from skimage.measure import label, regionprops

SIDE_PX = 512
SPECK_WIDTH_PX, SPECK_GREY, SPECK_AREAS_PX, SURROUNDINGS_PX = 15, 0.2, (4, 400), 6
BONE_WIDTH_PX, BONE_GREY, SMALLEST_BONE_PX = 45, 0.06, 150
EDGE_SLOPE, EDGE_REACH_PX = 0.012, 5  # grey for each pixel
TEXTURE_PX, SWATCH_PX = 3, (12, 48)


def new_specks(before: np.ndarray, after: np.ndarray) -> int:
    """Small spots that outshine all around them at least twice as much as they did, such as a wall's remains."""
    spots = label(_raised(cv2.GaussianBlur(after, (0, 0), 0.7), SPECK_WIDTH_PX) > SPECK_GREY)
    reach, count = np.ones((2 * SURROUNDINGS_PX + 1,) * 2, np.uint8), 0
    for spot in regionprops(spots):
        if not SPECK_AREAS_PX[0] <= spot.area <= SPECK_AREAS_PX[1]:
            continue
        near = tuple(slice(max(axis.start - SURROUNDINGS_PX, 0), axis.stop + SURROUNDINGS_PX) for axis in spot.slice)
        inside = spots[near] == spot.label
        around = cv2.dilate(inside.view(np.uint8), reach).view(bool) & ~inside
        was, now = (image[near][inside].mean() - np.percentile(image[near][around], 85) for image in (before, after))
        count += now > max(SPECK_GREY / 2, 2 * was)
    return int(count)


def false_bones(before: np.ndarray, after: np.ndarray, target: np.ndarray) -> int:
    """Objects as wide and bright as a bone, which the target lacks, and which stand out more than they did."""
    was, now, wanted = (_raised(cv2.GaussianBlur(each, (0, 0), 1.5), BONE_WIDTH_PX) for each in (before, after, target))
    objects = label((now > BONE_GREY) & (wanted < BONE_GREY / 3) & (now > was))
    return int((np.bincount(objects.ravel())[1:] >= SMALLEST_BONE_PX).sum())


def new_edges(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Where `after` has an edge, and `before` has none of half its strength that faces the same way."""
    (was_x, was_y), (now_x, now_y) = _slopes(before), _slopes(after)
    strength = np.hypot(now_x, now_y)
    facing = (was_x * now_x + was_y * now_y) / np.maximum(strength, 1e-6)
    scale = 1000 / EDGE_SLOPE  # Canny takes whole numbers
    edges = cv2.Canny(
        *((scale * each).clip(-3e4, 3e4).astype(np.int16) for each in (now_x, now_y)), 1000, 1000, None, True
    )
    return (edges > 0) & (cv2.dilate(facing, np.ones((EDGE_REACH_PX,) * 2)) < strength / 2)


def own_texture(cast: np.ndarray, boneless: np.ndarray) -> np.ndarray | None:
    """The fine texture of the largest square within `boneless`, mirrored over the whole image."""
    reach = cv2.distanceTransform(np.pad(boneless, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    row, column = np.unravel_index(reach.argmax(), reach.shape)
    half = int(min(reach.max() - 1, SWATCH_PX[1] // 2))
    if 2 * half < SWATCH_PX[0]:
        return None
    swatch = cast[row - half : row + half, column - half : column + half]
    swatch = swatch - cv2.GaussianBlur(swatch, (0, 0), TEXTURE_PX)
    return np.pad(swatch, [(0, max(length - 2 * half, 0)) for length in cast.shape], "symmetric")


def _raised(image: np.ndarray, width_px: int) -> np.ndarray:
    return cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((width_px, width_px), np.uint8))


def _slopes(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    smooth = cv2.GaussianBlur(image, (0, 0), 1.5)
    return cv2.Sobel(smooth, -1, 1, 0, scale=1 / 8), cv2.Sobel(smooth, -1, 0, 1, scale=1 / 8)
