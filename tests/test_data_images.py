"""Folders and datasets as users have them: every ordinary image, and every fault."""

import io
import json
import multiprocessing
import os
import shutil
import struct
import time
import unicodedata
import zlib
from collections import Counter
from itertools import count, islice

import numpy as np
import pytest
import torch
from PIL import Image, ImageFile
from torch.utils.data import DataLoader, IterableDataset, Subset, TensorDataset

from visionclt.backbones.preprocess import Preprocess, model_batches, model_view
from visionclt.data import photos
from visionclt.data.images import Images, batches, join, open_images, stratified
from visionclt.data.labels import imagenet_ids, imagenet_labels, label_map, match_label, select, short_name
from visionclt.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def noise(seed, size=(48, 32)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), dtype=np.uint8))


def write(root, *names):
    for seed, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        noise(seed).save(root / name)
    return root


def summary(images):
    return images.names, images.classes, images.labels, images.fingerprint


def pixels(image):
    return torch.from_numpy(np.array(image))


def png(width, height, depth, colour, rows):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.fixture
def pets(tmp_path):
    return write(tmp_path / "my pets", "cat/a.jpg", "cat/b.PNG", "dög/2023/c.WebP", "dög/d.bmp", "dög/e.TIFF")


@pytest.mark.parametrize(
    "name, mode, stored, shown",
    [
        ("grey.jpg", "L", 90, (90, 90, 90)),
        ("bilevel.tif", "1", 1, (255, 255, 255)),
        ("palette.png", "P", (200, 30, 60), (200, 30, 60)),
        ("opaque.png", "RGBA", (200, 30, 60, 255), (200, 30, 60)),
        ("clear.png", "RGBA", (200, 30, 60, 0), (200, 30, 60)),
        ("half.png", "LA", (90, 128), (90, 90, 90)),
        ("print.jpg", "CMYK", (0, 255, 255, 0), (255, 0, 0)),
        ("print.tif", "CMYK", (255, 0, 255, 0), (0, 255, 0)),
        ("float.tif", "F", 0.2, (51, 51, 51)),
    ],
)
def test_each_mode_shows_its_colour(tmp_path, name, mode, stored, shown):
    Image.new(mode, (9, 7), stored).save(tmp_path / name)
    image, label = open_images(tmp_path)[0]
    assert (image.mode, image.size, label) == ("RGB", (9, 7), -1)
    assert image.getpixel((4, 4)) == pytest.approx(shown, abs=1)


@pytest.mark.parametrize("name, mode, stored", [("a.png", "P", (200, 30, 60)), ("a.tif", "RGBA", (200, 30, 60, 0))])
def test_transparency_is_dropped_as_torchvision_does_unless_a_background_is_named(tmp_path, name, mode, stored):
    Image.new(mode, (2, 2), stored).save(tmp_path / name, transparency=0)
    for background, shown in [(None, (200, 30, 60)), ("white", (255, 255, 255))]:
        prepare = Preprocess(size=(2, 2), background=background)
        for source in (tmp_path, [(Image.open(tmp_path / name), 0)]):
            assert model_view(open_images(source), 0, prepare).getpixel((0, 0)) == shown


@pytest.mark.parametrize("name, order", [("a.png", "<u2"), ("a.tif", "<u2"), ("a.tif", ">u2")])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_a_scan_is_scaled_from_its_depth(tmp_path, name, order, bits):
    ramp = np.arange(256).reshape(16, 16)
    Image.fromarray((ramp * (2**bits - 1) / 255).round().astype(order)).save(tmp_path / name)
    assert (np.array(open_images(tmp_path).image(0))[..., 0] == ramp).all()


def test_scans_share_one_depth_or_are_refused(tmp_path):
    def scans(*values):
        for value in values:
            Image.fromarray(np.full((2, 2), value, np.uint16)).save(tmp_path / f"{value:05}.png")
        return open_images(tmp_path)

    prepare = Preprocess(size=(2, 2)).for_photos(scans(803, 4095))
    assert prepare.bits == 12 and model_view(scans(), 0, prepare).getpixel((0, 0))[0] == 50
    with pytest.raises(InputError, match="65535.png needs 16 bits.*00803.png.*bits="):
        Preprocess(size=(2, 2)).for_photos(scans(65535))
    assert prepare.for_photos(scans()) == prepare


def test_a_twelve_bit_scan_in_colour_is_named_and_not_read_as_black(tmp_path):
    (tmp_path / "a.png").write_bytes(png(1, 1, 16, 2, b"\0" + struct.pack(">3H", 100, 2000, 4000)))
    (tmp_path / "b.png").write_bytes(png(1, 1, 16, 2, b"\0" + struct.pack(">3H", 0, 100 * 257, 65535)))
    with pytest.warns(UserWarning, match="a.png .16-bit colour"):
        assert open_images(tmp_path).image(0).getpixel((0, 0)) == (0, 100, 255)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg"])
@pytest.mark.parametrize("orientation, turns", [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_exif_rotation_is_applied_once(tmp_path, suffix, orientation, turns):
    exif, stored = Image.Exif(), np.kron([[0, 50, 100], [150, 200, 250]], np.ones((8, 8))).astype(np.uint8)
    exif[0x0112] = orientation
    Image.fromarray(stored).save(tmp_path / f"a.{suffix}", exif=exif, lossless=True)
    shown = np.array(open_images(tmp_path).image(0))[..., 0]
    assert shown == pytest.approx(np.rot90(stored, turns).astype(int), abs=2)


def test_a_users_own_loader_or_option_overrides_the_rotation(tmp_path):
    from torchvision.datasets import ImageFolder

    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "cat").mkdir()
    noise(0).save(file := tmp_path / "cat/a.png", exif=exif)
    own = ImageFolder(tmp_path, transform=lambda image: image.resize((6, 4)))
    assert open_images(own).image(0).tobytes() == own[0][0].tobytes()
    for exif, expected in [(False, noise(0)), (True, noise(0).rotate(-90, expand=True))]:
        prepare = Preprocess(size=(8, 8), exif=exif)
        in_memory = next(model_batches(open_images([(Image.open(file), 0)]), prepare, 1))[0]
        assert all(each.equal(prepare(expected)) for each in (prepare(file), prepare(Image.open(file)), in_memory))


def test_a_dataset_is_found_by_the_digests_that_older_runs_recorded():
    items = [(Image.new("RGBA", (1, 1), (9, 9, 9, 0)), 0)]
    on_white = photos.digest_of(b"P6\n1 1\n255\n\xff\xff\xff")
    assert len(Images.from_manifest(open_images(items).manifest() | {"digests": [on_white]}, items)) == 1


def test_a_jpeg_is_reduced_only_on_request(tmp_path):
    noise(0, (1200, 800)).save(tmp_path / "big.jpg")
    images = open_images(tmp_path)
    assert images.image(0).tobytes() == Image.open(tmp_path / "big.jpg").convert("RGB").tobytes()
    assert images.image(0, at_least=200).size == (300, 200)


def test_clutter_changes_nothing(pets):
    clean = summary(open_images(pets))
    write(pets, ".ipynb_checkpoints/a.jpg", "cat/.ipynb_checkpoints/a.jpg", "__MACOSX/cat/a.jpg", "out/circuit.png")
    for name in [".DS_Store", "cat/._a.jpg", "cat/Thumbs.db", "notes.txt", "out/visionclt.json", "backup.tar"]:
        (pets / name).write_bytes(b"\0\x05\x16\x07")
    (pets / "notes.csv").write_bytes("jour;météo\nlundi;pluie".encode("cp1252"))
    (pets / "empty").mkdir()
    (pets / "cat/loop").symlink_to(pets)
    assert summary(open_images(pets)) == clean
    assert clean[1:3] == (["cat", "dög"], [0, 0, 1, 1, 1])


def test_unreadable_files_are_named_once_and_change_nothing(pets, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    clean, bad = summary(open_images(pets)), {"ant/empty.jpg": b"", "cat/page.jpg": b"<html>", "cat/phone.HEIC": b"x"}
    for format in ("jpeg", "png", "webp", "bmp", "tiff"):
        noise(9).save(whole := io.BytesIO(), format)
        bad[f"cat/cut.{format}"] = whole.getvalue()[: whole.tell() * 3 // 4]
    noise(9).save(whole := io.BytesIO(), "jpeg", progressive=True)
    bad["cat/cut progressive.jpg"] = whole.getvalue()[:-40]
    (pets / "ant").mkdir()
    for name, data in bad.items():
        (pets / name).write_bytes(data)
    (pets / "cat/gone.jpg").symlink_to(pets / "nowhere.jpg")
    with pytest.warns(UserWarning, match="Skipped 10 unreadable") as caught:
        images = open_images(pets)
    assert summary(images) == clean and set(images.skipped) == {*bad, "cat/gone.jpg"}
    assert len(caught) == 1 and all(name in str(caught[0].message) for name in bad)
    assert ImageFile.LOAD_TRUNCATED_IMAGES


def test_nothing_to_read_is_refused(tmp_path):
    with pytest.raises(InputError, match="no folder or file"):
        open_images(tmp_path / "typo")
    with pytest.raises(InputError, match="No readable image"):
        open_images(tmp_path)
    (tmp_path / "a.jpg").touch()
    with pytest.raises(InputError, match=r"No readable image.*a.jpg \(empty\)"):
        open_images(tmp_path)


@pytest.mark.parametrize("side", [14_200, 60_000])
def test_an_oversized_image_is_refused_from_its_header(pets, side):
    (pets / "zoo.png").write_bytes(png(side, side, 8, 0, os.urandom(30_000)))
    with pytest.raises(InputError, match="zoo.png is over the limit of 200 megapixels"):
        open_images(pets)


def test_the_fingerprint_follows_content(pets, tmp_path):
    original = open_images(pets)
    copy = shutil.copytree(pets, tmp_path / "copy", copy_function=shutil.copyfile)
    (copy / "dög").rename(copy / unicodedata.normalize("NFD", "dög"))
    assert summary(open_images(copy)) == summary(original)
    (copy / "cat").rename(copy / "bat")
    assert open_images(copy).fingerprint != original.fingerprint


def test_verdicts_are_remembered_until_a_file_changes(pets, monkeypatch):
    time.sleep(2.1)
    before, examined, examine = open_images(pets), [], photos.examine
    monkeypatch.setattr(photos, "examine", lambda data, name: examined.append(name) or examine(data, name))
    assert summary(open_images(pets)) == summary(before) and not examined
    status = (pets / "dög/d.bmp").stat()
    noise(99).save(pets / "dög/d.bmp")
    os.utime(pets / "dög/d.bmp", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert open_images(pets).fingerprint != before.fingerprint and examined == ["dög/d.bmp"]


def test_a_damaged_cache_only_costs_time(pets, tmp_path, monkeypatch):
    monkeypatch.setenv("VISIONCLT_CACHE", str(tmp_path / "cache"))
    before = summary(open_images(pets))
    next((tmp_path / "cache").glob("*.sqlite")).write_bytes(b"rubbish" * 99)
    assert summary(open_images(pets)) == before


def test_a_manifest_reopens_joined_subsets_and_refuses_changes(pets, tmp_path):
    extra = write(tmp_path / "extra", "owl/a.gif", "owl/b.gif")
    images = join(pets, unlabelled=[extra]).subset([6, 2, 0])
    assert (images.classes, images.labels) == (["cat", "dög"], [-1, 1, 0])
    manifest = json.loads(json.dumps(images.manifest()))
    write(pets, "ant/new.png")
    assert summary(Images.from_manifest(manifest)) == summary(images)
    moved = extra.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="1 of the 3.*b.gif"):
        Images.from_manifest(manifest)
    assert summary(Images.from_manifest(manifest, [moved, pets])) == summary(images)
    with pytest.raises(InputError, match="newer format"):
        Images.from_manifest(manifest | {"format_version": 2})
    with pytest.raises(InputError, match="damaged"):
        Images.from_manifest(manifest | {"names": []})


class Stream(IterableDataset):
    def __iter__(self):
        return ({"image": np.array(noise(seed)), "label": seed} for seed in range(3))


def test_datasets_of_any_kind_give_the_same_images():
    stack = torch.stack([pixels(noise(seed)) for seed in range(3)]).permute(0, 3, 1, 2)
    kinds = [TensorDataset(stack, torch.arange(3)), TensorDataset(stack / 255, torch.arange(3)), Stream()]
    for images in map(open_images, [*kinds, [(noise(seed), seed) for seed in range(3)]]):
        assert [(image.tobytes(), label) for image, label in images] == [(noise(n).tobytes(), n) for n in range(3)]
    with pytest.raises(InputError, match="Give `load_run` its `images`"):
        Images.from_manifest(open_images(kinds[0]).manifest())
    assert len(Images.from_manifest(open_images(kinds[0]).manifest(), kinds[0])) == 3
    with pytest.raises(InputError, match="Normalize"):
        open_images(TensorDataset(stack / 128 - 1))


def test_torchvision_folders_keep_their_class_names(pets):
    from torchvision.datasets import ImageFolder
    from torchvision.transforms import RandomCrop, ToTensor

    assert Images.from_manifest(open_images(ImageFolder(pets)).manifest()).labels == [0, 0, 1, 1, 1]
    some = open_images(Subset(ImageFolder(pets, ToTensor()), [4]))
    assert (some.classes, some.labels) == (["cat", "dög"], [1])
    with pytest.raises(InputError, match="random"):
        open_images(ImageFolder(pets, RandomCrop(4)))


def test_batches_keep_order_and_stay_just_ahead(pets):
    images, asked = open_images(pets), count()
    endless = (number * 2 % 5 for number in asked)
    loaded = torch.cat([batch for batch, _ in islice(batches(images, pixels, 2, endless), 3)])
    assert torch.equal(loaded, torch.stack([pixels(images.image(index)) for index in (0, 2, 4, 1, 3, 0)]))
    assert next(asked) <= 10
    assert list(batches(images, pixels, 2, [])) == []


def test_images_can_go_to_spawned_workers(pets):
    images, spawn = open_images(pets), multiprocessing.get_context("spawn")
    loader = DataLoader(images, batch_size=5, collate_fn=list, num_workers=1, multiprocessing_context=spawn)
    assert list(loader) == [list(images)]


def test_a_sample_is_even_and_ignores_order():
    images = open_images([(noise(seed, (2, 2)), min(seed % 8, 2)) for seed in range(40)])
    sample = images.subset(stratified(images, 18))
    assert Counter(sample.labels) == {0: 5, 1: 5, 2: 8}
    backwards = images.subset(range(39, -1, -1))
    assert set(backwards.subset(stratified(backwards, 18)).names) == set(sample.names)


def test_every_imagenet_class_finds_its_own_label():
    ids, labels = imagenet_ids(), imagenet_labels()
    for model in (labels, ids, [*map(short_name, labels)]):
        assert label_map(ids[::-1], model) == [*range(999, -1, -1)]
    with pytest.warns(UserWarning, match="matches 2 labels"):
        by_name = label_map([short_name(label).replace(" ", "_") for label in labels], labels, strict=False)
    ambiguous = {short_name(labels[index]).lower() for index, found in enumerate(by_name) if found != index}
    assert ambiguous == {"crane", "maillot", "cardigan"} and by_name.count(-1) == 6


def test_a_fine_tuned_models_labels_are_matched_by_name():
    assert label_map(["1", "10", "2"], ["2", "1", "10"]) == [1, 2, 0]
    assert label_map(["Cat", "cat", "sea-lion"], ["Sea Lion", "cat", "Cat"]) == [2, 1, 0]
    assert label_map(["n02113186", "n02963159", "n02012849"], ["cardigan", "n03126707"], strict=False) == [-1, 0, -1]
    assert match_label("n02085620-Chihuahua", imagenet_labels()) == 151
    with pytest.raises(InputError, match="Unknown class 'cow'. Choose from: 'cat', 'dog'"):
        match_label("cow", ["cat", "dog"])


def test_select_by_folder_label_or_id(tmp_path):
    images, labels = (
        open_images(write(tmp_path, "n02012849/a.png", "n03126707/b.png", "zebra/c.png")),
        imagenet_labels(),
    )
    assert select(images, ["n03126707", "n02391049"], labels).names == ["n03126707/b.png", "zebra/c.png"]
    for known in (labels, None):
        with pytest.raises(InputError, match="n02012849.*n03126707"):
            select(images, "crane", known)
        with pytest.raises(InputError, match="Unknown class 'zebar'.*'zebra'"):
            select(images, "zebar", known)
        with pytest.raises(InputError, match="'1'"):
            select(images, "1", known)
    with pytest.warns(UserWarning, match="no labels"):
        assert len(select(open_images(tmp_path / "zebra"), "zebra")) == 1
