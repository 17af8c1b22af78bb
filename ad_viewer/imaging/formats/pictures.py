"""PNG and JPEG slices."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ad_viewer.imaging.formats.assembly import split_colour
from ad_viewer.imaging.formats.size_limits import MAX_PIXELS, check_picture_size
from ad_viewer.imaging.scan import Grid, Picture, UnreadableScanError


def read_picture(path: Path) -> Picture:
    try:
        opened = Image.open(path)
    except UnidentifiedImageError as error:
        raise UnreadableScanError("The file is not a PNG or JPEG picture.") from error
    except Image.DecompressionBombError as error:
        raise UnreadableScanError(
            f"The picture is above the size limit of {MAX_PIXELS:,} pixels."
        ) from error
    with opened:
        check_picture_size(opened.size, path.stat().st_size)
        image = ImageOps.exif_transpose(opened)
    colour = None
    if image.mode == "L" or image.mode.startswith("I"):  # converting would clip 16-bit values
        grey = np.array(image)
        grey = grey.astype(grey.dtype.newbyteorder("="), copy=False)
    else:
        black = Image.new("RGBA", image.size, "black")  # transparent areas are background
        flat = Image.alpha_composite(black, image.convert("RGBA")).convert("RGB")
        grey, colour = split_colour(np.array(flat))
    height, width = grey.shape
    return Picture(
        voxels=grey[::-1].T[:, :, None, None],
        affine=np.eye(4),
        stored=Grid((width, height, 1), np.eye(4)),
        colour=None if colour is None else colour[::-1].transpose(1, 0, 2)[:, :, None],
    )
