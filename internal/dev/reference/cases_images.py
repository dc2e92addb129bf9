"""Image files. onnxruntime has no ImageDecoder, so Pillow decides, as it does for the conformance tests."""

import io

import numpy as np
from cases import Case, Rng, between, generator, pick
from PIL import Image


def decoded(rng: Rng, mode: str, file_format: str, **options: int) -> Case:
    pixels = rng.integers(256, size=[*between(rng, 1, 6, 2), 4], dtype=np.uint8)
    picture = Image.frombytes("RGBA", (pixels.shape[1], pixels.shape[0]), pixels.tobytes())
    width, height = between(rng, 1, 35, 2)
    picture = picture.resize((width, height), pick(rng, Image.Resampling.NEAREST, Image.Resampling.BICUBIC))
    file, layout = io.BytesIO(), pick(rng, "RGB", "BGR", "Grayscale")
    (picture if mode == "RGBA" else picture.convert("RGB").convert(mode)).save(file, file_format, **options)
    rgb = Image.open(file).convert("RGB")
    expected = {"RGB": np.array(rgb), "BGR": np.array(rgb)[..., ::-1], "Grayscale": np.array(rgb.convert("L"))[..., None]}
    return Case("ImageDecoder", [np.frombuffer(file.getvalue(), np.uint8)], {"pixel_format": layout}, expected=[expected[layout]])


def jpeg_options(rng: Rng) -> dict[str, int]:
    return {"quality": pick(rng, 20, 75, 98), "subsampling": pick(rng, 0, 1, 2), "restart_marker_blocks": pick(rng, 0, 0, 1, 3)}


@generator
def jpeg(rng: Rng) -> Case:
    return decoded(rng, pick(rng, "RGB", "RGB", "L"), "JPEG", optimize=pick(rng, True, False), **jpeg_options(rng))


@generator
def progressive_jpeg(rng: Rng) -> Case:
    return decoded(rng, pick(rng, "RGB", "RGB", "L"), "JPEG", progressive=True, **jpeg_options(rng))


@generator
def webp(rng: Rng) -> Case:
    return decoded(rng, pick(rng, "RGB", "RGBA"), "WEBP", lossless=pick(rng, True, False, False))


@generator
def pnm(rng: Rng) -> Case:
    return decoded(rng, pick(rng, "1", "L", "RGB"), "PPM")


@generator
def lossless_formats(rng: Rng) -> Case:
    return decoded(rng, pick(rng, "L", "P", "RGB", "RGBA"), pick(rng, "PNG", "BMP", "TIFF"))
