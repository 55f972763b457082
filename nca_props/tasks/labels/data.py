"""A data set of labelled images, read from an .npz file."""

import hashlib
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from nca_props.model.arrays import Floats, Ints, Mask
from nca_props.model.readers.limits import LARGEST_CHECKPOINT
from nca_props.records.errors import InputError
from nca_props.runner.card import LARGEST_SIDE

MOST_SAMPLES = 20_000
SAVE_IT = "Save them with numpy.savez(path, images=..., labels=...)."


@dataclass(frozen=True, eq=False)
class Data:
    images: Floats
    """[N, C, H, W]"""
    labels: Ints
    """[N], or [N, H, W] with 0 for the background."""

    @property
    def segmented(self) -> bool:
        return self.labels.ndim > 1

    @cached_property
    def shown(self) -> Mask:
        """[N]: whether a sample has anything to find. A mask may be all background."""
        return np.asarray(self.labels.any((1, 2)) if self.segmented else np.ones(len(self.labels), bool))

    @property
    def constant_accuracy(self) -> float:
        """The share of samples that is right for a model which always gives the commonest class, or marks nothing."""
        return float((~self.shown).mean() if self.segmented else np.bincount(self.labels).max() / len(self.labels))

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.images.tobytes() + self.labels.tobytes()).hexdigest()


def read_data(path: Path) -> Data:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_CHECKPOINT:
                raise InputError(f"holds over {LARGEST_CHECKPOINT >> 20} MB. Save a random part of the samples.")
        with np.load(path) as arrays:
            if missing := [name for name in ("images", "labels") if name not in arrays]:
                raise InputError(f"has no array {missing[0]}, only: {', '.join(arrays) or 'none'}. {SAVE_IT}")
            return _checked(arrays["images"], arrays["labels"])
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise InputError(f"{path} is not a whole .npz file of plain arrays. {SAVE_IT}") from None


def _checked(given: np.ndarray, labels: np.ndarray) -> Data:
    shapes = f"has images {list(given.shape)} and labels {list(labels.shape)}."
    if given.ndim not in (3, 4) or not given.size or given.dtype.kind not in "biuf":
        raise InputError(f"{shapes} The images must be numbers, as [N, H, W] or [N, C, H, W].")
    images = given[:, None] if given.ndim == 3 else given
    count, channels, *grid = images.shape
    if grid[1] <= 4 < channels:
        raise InputError(f"{shapes} The channels seem to come last: move them with images.transpose(0, 3, 1, 2).")
    if count > MOST_SAMPLES or max(grid) > LARGEST_SIDE:
        raise InputError(f"{shapes} The limits are {MOST_SAMPLES:,} samples and {LARGEST_SIDE:,} cells a side.")
    labels = labels[:, 0] if labels.shape in ((count, 1), (count, 1, *grid)) else labels
    if labels.shape not in ((count,), (count, *grid)):
        raise InputError(
            f"{shapes} The labels must be class numbers, as [{count}] or {[count, *grid]}, and not one-hot."
        )
    if labels.dtype.kind not in "biuf" or not ((labels >= 0) & (labels < 4096) & (labels % 1 == 0)).all():
        raise InputError("has labels that are not whole numbers from 0 up. Number the classes.")
    if not np.isfinite(images).all():
        raise InputError("has NaN or infinite values in its images.")
    if images.dtype.kind in "iu" and not 0 <= images.min() <= images.max() <= 255:
        raise InputError(
            f"has whole numbers up to {images.max()} as images. Save them as the floats that the model takes."
        )
    # A mask is often saved as an image, with 255 for the foreground.
    labels = labels > 0 if labels.ndim > 1 and set(np.unique(labels)) == {0, 255} else labels
    top = 255 if images.dtype.kind in "iu" and images.max() > 1 else 1
    return Data(images.astype(np.float32) / top, labels.astype(np.int16))
