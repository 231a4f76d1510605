"""Image files as inputs, from Python and through the command line."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import regions
from regions._cli import main

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def taking(*shape):
    random = np.random.default_rng(1)
    flat = regions.Network([random.normal(size=(4, np.prod(shape))), random.normal(size=(2, 4))])
    return regions.Network.from_stages(flat.stages, shape)


@pytest.fixture
def saved(tmp_path):
    def save(image, name="image.png", **options):
        (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(tmp_path / name, **options)
        return tmp_path / name

    return save


def test_the_layout_follows_the_input_shape(saved):
    path, square = saved(PIXELS), PIXELS[:, 1:7] / 255
    assert (regions.load_image(path, taking(6, 6, 3)) == square).all()
    assert (regions.load_image(path, taking(3, 6, 6)) == square.transpose(2, 0, 1)).all()
    grey = square @ [0.299, 0.587, 0.114]
    for shape in [(1, 6, 6), (6, 6, 1), (6, 6), (36,), (36, 1), (1, 36), (1, 1, 36), (1, 1, 6, 6)]:
        assert regions.load_image(path, taking(*shape)) == pytest.approx(grey.reshape(shape), abs=0.51 / 255)


def test_normalization(saved):
    path, net = saved(PIXELS), taking(6, 8, 3)
    assert regions.load_image(path, net, mean="imagenet") == pytest.approx((PIXELS / 255 - MEAN) / STD)
    assert regions.load_image(path, net, std="1/255") == pytest.approx(PIXELS)
    assert regions.load_image(path, net, mean=0.5, std=[1, 2, 4]) == pytest.approx(
        (PIXELS / 255 - 0.5) / [1, 2, 4]
    )


@pytest.mark.parametrize(
    ("resize", "size"),
    [(None, (8, 12)), (10, (10, 15)), ((9, 8), (9, 8)), ("9,8", (9, 8)), ("none", (20, 30))],
)
def test_scaling_and_cropping_match_torch(saved, resize, size):
    torch = pytest.importorskip("torch")
    pixels = np.random.default_rng(2).integers(0, 256, (20, 30, 3), dtype=np.uint8)
    batch = torch.tensor(pixels.transpose(2, 0, 1)[None] / 255)
    scaled = torch.nn.functional.interpolate(batch, size, mode="bilinear", antialias=True)[0].numpy()
    top, left = (round((length - 8) / 2) for length in size)
    found = regions.load_image(saved(pixels), taking(3, 8, 8), resize=resize)
    assert found == pytest.approx(scaled[:, top : top + 8, left : left + 8], abs=1.01 / 255)


@pytest.mark.parametrize("size", [(9, 13), (31, 40)])
def test_bicubic_scaling_matches_torch(saved, size):
    torch = pytest.importorskip("torch")
    pixels = np.random.default_rng(2).integers(
        60, 196, (20, 30, 3), dtype=np.uint8
    )  # no overshoot is clipped
    batch = torch.tensor(pixels.transpose(2, 0, 1)[None] / 255)
    scaled = torch.nn.functional.interpolate(batch, size, mode="bicubic", antialias=True)[0].numpy()
    found = regions.load_image(saved(pixels), taking(3, *size), resize=size, interpolation="bicubic")
    assert found == pytest.approx(scaled, abs=1.2 / 255)


def test_bicubic_scaling_stays_between_black_and_white(saved):
    edge = np.kron([[0, 65535]], np.ones((4, 2))).astype(np.uint16)
    found = regions.load_image(saved(edge), taking(12, 12), interpolation="bicubic")
    assert (found.min(), found.max()) == (0, 1)


def test_a_lab_image_is_read_as_grey(saved):
    path = saved(Image.new("LAB", (4, 4), (128, 128, 128)), "scan.tif")
    # A lightness of 50 is 18.4% of white, which sRGB encodes as 0.466.
    assert regions.load_image(path, taking(16)) == pytest.approx(np.full(16, 0.466), abs=0.01)


@pytest.mark.parametrize("name", ["photo.png", "photo.jpg", "photo.tiff", "photo.webp"])
def test_a_photograph_taken_sideways_is_turned_upright(saved, name):
    upright = np.kron([[0, 80], [160, 240], [40, 200]], np.ones((8, 8))).astype(np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    path = saved(np.rot90(upright).copy(), name, exif=exif, quality=100)
    assert regions.load_image(path, taking(24, 16)) == pytest.approx(upright / 255, abs=0.02)


def test_transparency_palettes_and_other_modes(saved):
    net, alpha = taking(6, 8, 3), PIXELS[::-1, :, :1]
    path = saved(np.dstack([PIXELS, alpha]))
    assert regions.load_image(path, net) == pytest.approx(1 - (1 - PIXELS / 255) * alpha / 255, abs=1 / 255)
    assert (regions.load_image(path, taking(6, 8, 4))[..., 3:] == alpha / 255).all()
    indices, palette = PIXELS[..., 0] % 3, np.array([[255, 0, 0], [0, 51, 0], [9, 9, 9]])
    indexed = Image.fromarray(indices)
    indexed.putpalette(palette.ravel().tolist())
    palette[2] = 255
    for name in ("indexed.png", "indexed.gif"):
        assert (regions.load_image(saved(indexed, name, transparency=2), net) == palette[indices] / 255).all()
    assert (regions.load_image(saved(indices == 1), net) == (indices == 1)[..., None]).all()
    inks = Image.frombytes("CMYK", (8, 6), np.dstack([255 - PIXELS, 0 * alpha]).tobytes())
    assert (regions.load_image(saved(inks, "print.tiff"), net) == PIXELS / 255).all()


@pytest.mark.parametrize("name", ["deep.png", "deep.tiff"])
def test_sixteen_bits_are_kept(saved, name):
    deep = np.random.default_rng(3).integers(0, 65536, (6, 8), dtype=np.uint16)
    assert (regions.load_image(saved(deep, name), taking(3, 6, 8)) == deep / 65535).all()


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((48 * 3 + 3,), {}, "does not say how an image is laid out"),
        ((35, 1), {}, "does not say how an image is laid out"),
        ((6, 6), {"interpolation": "cubic"}, "'bilinear' or 'bicubic'"),
        ((3, 3, 3), {}, "does not say how an image is laid out"),
        ((6, 6), {"mean": "imagenet"}, "takes grey images"),
        ((6, 6), {"std": 0}, "must be positive"),
        ((6, 6), {"mean": "cifar"}, "numbers or 'imagenet'"),
        ((6, 6), {"resize": 4}, "smaller than the model's input"),
        ((6, 6), {"resize": 6.5}, "takes the shorter side"),
        ((6, 6), {"resize": 10**6}, "limit"),
    ],
)
def test_settings_that_do_not_fit_are_refused(saved, shape, options, message):
    with pytest.raises(regions.InputError, match=message):
        regions.load_image(saved(PIXELS), taking(*shape), **options)


@pytest.mark.parametrize("length", [0, 20, 100, None])
def test_cut_and_missing_files_are_refused(saved, length):
    path = saved(PIXELS)
    path.unlink() if length is None else path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(regions.InputError, match=r"cannot read .*image\.png"):
        regions.load_image(path, taking(6, 6))


@pytest.mark.parametrize(
    "words",
    [
        ["--through", "0.png", "1.png", "2.png", "--mean", "imagenet"],
        ["--mean", "imagenet", "--through", "0.png,1.png,2.png"],
        ["--through", "first.csv", "--through", "1.png", "2.png", "--mean", "imagenet"],
    ],
)
def test_the_plane_passes_through_the_images(saved, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    images = [PIXELS, PIXELS[::-1], 255 - PIXELS]
    expected = ((np.array(images)[:, :, 1:7] / 255 - MEAN) / STD).transpose(0, 3, 1, 2).reshape(3, -1)
    for index, image in enumerate(images):
        saved(image, f"{index}.png")
    np.savetxt("first.csv", expected[:1], delimiter=",")
    regions.save_onnx(taking(3, 6, 6), "net.onnx")
    result = CliRunner().invoke(main, ["analyze", "net.onnx", *words, "-o", "plane.regions", "--json"])
    assert result.exit_code == 0, result.output
    part = regions.load_partition("plane.regions")
    assert part.domain.embed(part.domain.anchors) == pytest.approx(expected)
    for notes in (json.loads(result.stdout)["notes"], part.network.notes, result.stderr.splitlines()):
        assert any("2.png was cropped to the central 6 x 6" in note and "0.485" in note for note in notes)


def test_image_options_need_images(tmp_path):
    regions.save_onnx(taking(2), tmp_path / "net.onnx")
    result = CliRunner().invoke(main, ["count", str(tmp_path / "net.onnx"), "--mean", "0.5"])
    assert result.exit_code == 2 and "none is named" in result.output
