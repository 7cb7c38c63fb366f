import io

import numpy as np
import pillow_heif
import polars as pl
import pytest
from PIL import Image

from crimescape.streetview.sources.images import BadImageError
from crimescape.streetview.sources.photos import photos_in, read_photos
from crimescape.streetview.vision.pictures import pictures_of


def cropped(path, left, top, width, height, scale=1):
    """A part of a panorama of four pixels a degree. Red holds the turn, and green the height."""
    across, down = np.meshgrid(np.arange(1440) / 4 - 179.875, np.arange(720) / 4 - 89.875)
    colours = np.dstack([127.5 + 0.7 * across, 127.5 + 1.4 * down, np.full(down.shape, 255)])
    part = colours[top : top + height, left : left + width].round().astype(np.uint8)
    tags = {
        "ProjectionType": "equirectangular",
        "PoseHeadingDegrees": 350,
        "FullPanoWidthPixels": 1440,
        "FullPanoHeightPixels": 720,
        "CroppedAreaImageWidthPixels": width,
        "CroppedAreaImageHeightPixels": height,
        "CroppedAreaLeftPixels": left,
        "CroppedAreaTopPixels": top,
    }
    xmp = " ".join(f'GPano:{name}="{value}"' for name, value in tags.items())
    picture = Image.fromarray(part).resize((round(width * scale), round(height * scale)))
    picture.save(path, quality=98, xmp=f"<rdf:Description {xmp}/>".encode())
    return path


def angles_in(view):
    """The turn and the depth below the horizon of each pixel, all of which must be real."""
    pixels = np.asarray(view, float)
    assert pixels[1:-1, 1:-1, 2].min() > 230
    return (pixels[..., 0] - 127.5) / 0.7, (pixels[..., 1] - 127.5) / 1.4


@pytest.mark.parametrize(
    ("crop", "asked", "centre", "half_width"),
    [
        ((0, 0, 1440, 520), 90, 90, 45),  # the ground below is cut off
        ((0, 100, 1440, 620, 0.5), 270, -90, 45),  # and made smaller afterwards
        ((0, 260, 1440, 300), 90, 90, 31.9),  # 25 degrees of sky: atan(4/3 tan 25)
        ((720, 160, 600, 400), None, 75, 45),
        ((200, 160, 240, 400), None, -100, 30),
    ],
)
def test_a_view_of_a_cropped_panorama_is_level_and_inside_it(
    crop, asked, centre, half_width, tmp_path
):
    (view,) = pictures_of(cropped(tmp_path / "a.jpg", *crop), [asked], (201, 151))
    turn, depth = angles_in(view)
    assert turn[75, [1, 100, -2]] == pytest.approx(
        [centre - half_width, centre, centre + half_width], abs=2.5
    )
    assert np.abs(depth[75, 1:-1]).max() < 1.5


def test_a_panorama_without_the_horizon_is_not_segmented(tmp_path):
    with pytest.raises(BadImageError, match="cropped"):
        pictures_of(cropped(tmp_path / "sky.jpg", 0, 0, 1440, 300), [90], (200, 150))


def test_a_part_of_a_panorama_is_a_flat_photo_that_faces_its_own_centre(tmp_path):
    cropped(tmp_path / "circle.jpg", 0, 0, 1440, 520)
    cropped(tmp_path / "part.jpg", 720, 160, 600, 400)
    listed = photos_in(tmp_path).with_columns(lon=pl.lit(9.0), lat=pl.lit(48.0))
    found = read_photos(listed)[0].sort("photo")
    assert found["panorama", "heading"].rows() == [(True, 350), (False, 65)]


def test_a_heic_photo_is_placed_and_decoded(tmp_path, jpeg, at):
    photo = Image.open(io.BytesIO(jpeg((0, 200, 0), east=30, heading=80)))
    pillow_heif.from_pillow(photo).save(path := tmp_path / "IMG_1.HEIC", exif=photo.info["exif"])
    assert path.read_bytes()[4:12] == b"ftypheic"
    (tmp_path / "cut.heic").write_bytes(path.read_bytes()[:100])
    found, skipped = read_photos(photos_in(tmp_path))
    assert found["lon", "lat", "heading"].rows() == [pytest.approx((*at(30, 0), 80))]
    assert skipped == {"unreadable": 1}
    (picture,) = pictures_of(path, [None], (32, 24))
    assert picture.getpixel((5, 5)) == pytest.approx((0, 200, 0), abs=6)
