"""Learn an object's pixels from its bounding box alone.

    python examples/masks.py photo.jpg LEFT TOP RIGHT BOTTOM     # writes masks.png

A box is a weak label. Outside it, a pixel is background. Inside, it is `object|background`: one of
the two. Nothing in that says what the object looks like, so the middle of the box is taken for it.
With no arguments, this draws a picture of its own.
"""

import sys
import warnings

import numpy as np
import polars as pl
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import hanka

CELLS, MARGIN = 32, 8  # The box is shrunk to a square of cells, with more of them around it.
MIDDLE = 0.6  # As a share of the ellipse that the box holds.


def surroundings(photo, box, side):
    """Cut out the box and its margin. What lies past the photo's edge is transparent."""
    low, high = np.reshape(box, (2, 2))
    reach = (high - low) * MARGIN / CELLS
    wider = np.round([*(low - reach), *(high + reach)]).astype(int).tolist()
    return photo.convert("RGBA").crop(wider).resize((side, side), Image.Resampling.BILINEAR)


def learn_mask(photo, box):
    """Mark the object's pixels within the box."""
    side = CELLS + 2 * MARGIN
    cut = surroundings(photo, box, side)
    y, x = (np.mgrid[:side, :side] + 0.5 - side / 2) / (CELLS / 2)
    inside, seen = np.maximum(abs(x), abs(y)) < 1, np.asarray(cut)[..., 3] > 127
    labels = np.where(inside, "object|background", "background")
    labels[np.hypot(x, y) < MIDDLE] = "object"
    if (seen & ~inside).sum() < side:  # The box fills the photo, so its corners must do.
        labels[np.hypot(x, y) > 1.25] = "background"

    features = np.dstack([np.asarray(cut.convert("YCbCr")), x, y])
    cells = pl.DataFrame(features[seen]).with_columns(label=labels[seen])
    model = hanka.fit(
        cells, "label", candidates="|", learners="knn", semi="pseudo-labels", seal=False
    )
    with warnings.catch_warnings(action="ignore", category=hanka.HankaWarning):
        chance = model.predict_proba(cells.filter(inside[seen]))[:, 1].reshape(CELLS, CELLS)
    smooth = Image.fromarray(gaussian_filter(chance, 1).astype(np.float32))
    # For overlap, a doubtful pixel is worth taking from about half the overlap expected.
    return np.asarray(smooth.resize((box[2] - box[0], box[3] - box[1]))) > 0.33


def overlap(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def drawing():
    """A red star on mottled green, its box, and its true mask."""
    angles, radii = np.arange(10) * np.pi / 5, np.tile([90, 50], 5)
    corners = 128 + radii[:, None] * np.c_[np.sin(angles), -np.cos(angles)]
    ImageDraw.Draw(shape := Image.new("1", (256, 256))).polygon(corners.ravel().tolist(), 1)
    pixels = np.where(np.asarray(shape)[..., None], [190, 60, 50], [70, 140, 80])
    pixels = pixels + gaussian_filter(
        np.random.default_rng(0).normal(0, 150, pixels.shape), (3, 3, 0)
    )
    photo = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    return photo, shape.getbbox(), np.asarray(shape.crop(shape.getbbox()))


if __name__ == "__main__":
    if len(sys.argv) == 6:
        photo, box, truth = Image.open(sys.argv[1]), tuple(map(int, sys.argv[2:])), None
    else:
        photo, box, truth = drawing()
    mask = learn_mask(photo, box)
    if truth is not None:
        learned, filled = overlap(mask, truth), truth.mean()
        print(f"Overlap with the truth: {learned:.0%}; the filled box has {filled:.0%}")
    cutout = photo.convert("RGB").crop(box)
    cutout.putalpha(Image.fromarray(np.where(mask, 255, 40).astype(np.uint8)))
    cutout.save("masks.png")
