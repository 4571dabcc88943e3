"""The same photos in every layout, and miniature data sets in their published formats."""

import gzip
import io
import json
import shutil
import sys
import tarfile
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import webdataset
from PIL import Image

from visionclt import evaluate
from visionclt.data.annotations import class_images, open_waterbirds
from visionclt.data.datasets import shard_photos
from visionclt.data.images import Images, open_images
from visionclt.data.labels import imagenet_labels
from visionclt.data.tables import read_user_table
from visionclt.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
CLASSES = ["n07873807", "n02391049"]
LABELS = [1, 1, 1, 0, 0, 0]


def jpeg(number):
    Image.new("RGB", (8, 8), (number * 9, 0, 0)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def class_folders(root):
    for number, label in enumerate(LABELS):
        put(root / CLASSES[label] / f"{number}.jpg", jpeg(number))
    return root


def flat_with_table(root):
    for number in range(6):
        put(root / "images" / f"{number}.jpg", jpeg(number))
    put(root / "train.csv", "id,label\n" + "".join(f"{n},{CLASSES[LABELS[n]]}\n" for n in (5, 1, 0, 2, 4, 3)))
    return root


def table_itself(root):
    return flat_with_table(root) / "train.csv"


def validation_folder(folder):
    for number in range(6):
        put(folder / f"ILSVRC2012_val_{number + 1:08}.JPEG", jpeg(number))
    return folder


def kaggle_validation(root):
    rows = [f"ILSVRC2012_val_{n + 1:08},{CLASSES[LABELS[n]]} 1 2 3 4 \n" for n in range(5, -1, -1)]
    put(root / "LOC_val_solution.csv", "ImageId,PredictionString\n" + "".join(rows))
    return validation_folder(root / "ILSVRC/Data/CLS-LOC/val")


def kit_validation(root):
    from scipy.io import savemat

    data = root / "ILSVRC2012_devkit_t12/data"
    put(data / "ILSVRC2012_validation_ground_truth.txt", "".join(f"{label + 1}\n" for label in LABELS))
    synsets = np.array([*enumerate(CLASSES, 1)], dtype=[("ILSVRC2012_ID", "O"), ("WNID", "O")])
    savemat(data / "meta.mat", {"synsets": synsets[:, None]})
    return validation_folder(root / "val")


def packed_kit_validation(root):
    folder = kit_validation(root)
    shutil.make_archive(root / "ILSVRC2012_devkit_t12", "gztar", root, "ILSVRC2012_devkit_t12")
    shutil.rmtree(root / "ILSVRC2012_devkit_t12")
    return folder


def write_tar(path, samples):
    with webdataset.TarWriter(str(path)) as writer:
        for number, (data, label) in samples:
            writer.write({"__key__": f"{number:04}", "jpg": data, "mask.png": b"not a photo", "cls": label})


def write_parquet(path, samples):
    rows = [{"image": {"bytes": data, "path": None}, "label": label} for _, (data, label) in samples]
    features = {"image": {"_type": "Image"}, "label": {"names": CLASSES, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.Table.from_pylist(rows, metadata=metadata), path, write_batch_size=8, use_dictionary=False)


def shards(root, write, suffix):
    samples = [(number, (jpeg(number), label)) for number, label in enumerate(LABELS)]
    write(root / f"part-0{suffix}", samples[:4])
    write(root / f"part-1{suffix}", samples[4:])
    return root


def tar_shards(root):
    put(root / "classnames.txt", "\r\n".join(CLASSES))
    return shards(root, write_tar, ".tar")


def gzip_pattern(root):
    for shard in list(tar_shards(root).glob("*.tar")):
        put(shard.with_suffix(".tar.gz"), gzip.compress(shard.read_bytes()))
    return root / "part-{0..1}.tar.gz"


def parquet_pattern(root):
    return shards(root, write_parquet, ".parquet") / "part-*.parquet"


@pytest.mark.parametrize(
    "layout",
    [flat_with_table, table_itself, kaggle_validation, kit_validation, packed_kit_validation]
    + [tar_shards, gzip_pattern, parquet_pattern],
)
def test_every_layout_gives_the_same_images_and_labels(tiny, tmp_path, layout):
    (tmp_path / "other").mkdir()
    expected, images = open_images(class_folders(tmp_path / "folders")), open_images(layout(tmp_path / "other"))
    assert (images.fingerprint, images.classes) == (expected.fingerprint, expected.classes)
    assert list(images) == list(expected)
    with pytest.warns(UserWarning, match="not labels of the model"):
        assert evaluate(tiny / "clt", images=images) == evaluate(tiny / "clt", images=expected)
    assert list(Images.from_manifest(images.subset([5, 0]).manifest())) == [expected[5], expected[0]]


def test_validation_images_without_labels_say_where_to_put_them(tmp_path):
    with pytest.warns(UserWarning, match="LOC_val_solution.csv"):
        assert open_images(validation_folder(tmp_path)).classes == []


@pytest.mark.parametrize("into", [-1, 0, 100, 600])
def test_a_cut_tar_keeps_its_whole_samples(tmp_path, into):
    shard = tar_shards(tmp_path) / "part-0.tar"
    with tarfile.open(shard) as tar:
        cut = tar.getmember("0002.jpg").offset + into
    put(shard, shard.read_bytes()[:cut])
    with pytest.warns(UserWarning, match="part-0.tar .damaged after 2 images"):
        assert open_images(tmp_path).names == ["0000.jpg", "0001.jpg", "0004.jpg", "0005.jpg"]


@pytest.mark.parametrize("layout, name", [(gzip_pattern, "part-0.tar.gz"), (parquet_pattern, "part-0.parquet")])
def test_a_damaged_shard_is_named_and_its_manifest_refused(tmp_path, layout, name):
    manifest = open_images(source := layout(tmp_path)).manifest()
    put(tmp_path / name, (tmp_path / name).read_bytes()[:60])
    with pytest.warns(UserWarning, match=name):
        assert len(open_images(source)) == 2
    with pytest.raises(InputError, match="4 of the 6"):
        Images.from_manifest(manifest)


@pytest.mark.parametrize("write, name", [(write_tar, "a.tar"), (write_parquet, "a.parquet")])
def test_memory_does_not_follow_a_shards_size(tmp_path, write, name):
    random = np.random.default_rng(0)
    write(tmp_path / name, [(number, (random.bytes(50_000), 0)) for number in range(600)])
    default, pool = pa.default_memory_pool(), pa.proxy_memory_pool(pa.default_memory_pool())
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        assert len(shard_photos(tmp_path / name)) == 600
        peak = tracemalloc.get_traced_memory()[1] + pool.max_memory()
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(default)
    assert peak < (tmp_path / name).stat().st_size / 3


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    source = parquet_pattern(tmp_path)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match=r"visionclt\[parquet\]"):
        open_images(source)


def test_a_table_reports_photos_that_it_lacks_or_misses(tmp_path):
    for number, name in enumerate(["007.jpg", "b.jpg"]):
        put(tmp_path / name, jpeg(number))
    put(tmp_path / "labels.csv", "file,class\n007,NA\ngone.jpg,owl\n")
    with pytest.warns(UserWarning, match="no row for 1 .*b.jpg"), pytest.warns(UserWarning, match="gone.jpg"):
        images = open_images(tmp_path)
    assert (images.classes, images.labels) == (["NA"], [0, -1])


@pytest.mark.parametrize(
    "content, message",
    [
        ("a.jpg,cat", "no header row"),
        ("file,label\n", "no rows"),
        ("file,label,Label\na.jpg,cat,dog", "two columns"),
        ("file,label\na.jpg,cat\n\na.jpg,dog", "Lines 2 and 4"),
        ('file,label\na.jpg,"cat\nb.jpg,dog', "Line 2 .* quotes"),
        ("file,label\nz.jpg,cat", "names no image.*'z.jpg'.*a.jpg"),
        ("file,label\na.jpg,cat\nb\0.jpg,dog", "Line 3 .* NUL"),
        ("file,label\na.jpg,Küken".encode("cp1252"), "CSV UTF-8"),
        ("file\tlabel\na.jpg\tcat".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, content, message):
    put(tmp_path / "a.jpg", jpeg(0))
    put(tmp_path / "labels.csv", content)
    with pytest.raises(InputError, match=message):
        open_images(tmp_path)


def test_cells_keep_their_spaces_and_line_breaks(tmp_path):
    table = read_user_table(put(tmp_path / "p.csv", 'prompt,answer\r\n"a,\r\nb", Mary\r\nc,d'), ["prompt", "answer"])
    assert table.to_dict("split") == {"index": [2, 4], "columns": [*table], "data": [["a,\nb", " Mary"], ["c", "d"]]}


ROWS = [("img_id", "img_filename", "y", "split", "place")]
ROWS += [(n, f"00{n % 2}.Bird/{n:02}.jpg", n % 2, n // 4, n // 2 % 2) for n in range(12)]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
SAVED = {
    "clean": CLEAN,
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace(";1", ";1,0"),
    "title and empty rows": "Waterbirds,,,,\n,,,,\n" + CLEAN.replace("\n", ",\n") + ",,,,\n",
    "tabs and backslashes": CLEAN.replace(",", "\t").replace("/", "\\"),
    "sorted anew": "".join(", ".join(map(str, row[::-1])) + "\r" for row in [ROWS[0], *ROWS[:0:-1]]),
}


@pytest.fixture
def birds(tmp_path):
    for number, name, *_ in ROWS[1:]:
        put(tmp_path / "waterbird_complete95_forest2water2" / name, jpeg(number))
    return put(tmp_path / "waterbird_complete95_forest2water2/metadata.csv", CLEAN)


@pytest.mark.parametrize("form", SAVED)
def test_waterbirds_as_a_spreadsheet_saves_it(birds, form):
    task = open_waterbirds(put(birds, SAVED[form]).parent.parent)
    assert task.val.images.names == ["000.Bird/04.jpg", "000.Bird/06.jpg", "001.Bird/05.jpg", "001.Bird/07.jpg"]
    assert [split.group.tolist() for split in (task.train, task.val, task.test)] == [[0, 1, 2, 3]] * 3
    assert task.groups == ["landbird_on_land", "landbird_on_water", "waterbird_on_land", "waterbird_on_water"]


def test_waterbirds_groups_stay_aligned_past_a_bad_photo(birds):
    put(birds.parent / "000.Bird/02.jpg", b"")
    with pytest.warns(UserWarning, match="02.jpg"):
        train = open_waterbirds(birds.parent).train
    assert (train.group.tolist(), train.images.labels) == ([0, 2, 3], [0, 1, 1])
    with pytest.raises(InputError, match="Line 3 .* '2' for y"):
        open_waterbirds(put(birds, CLEAN.replace("01.jpg,1", "01.jpg,2")))


def test_waterbirds_as_plain_images_are_labelled_by_bird(birds):
    with pytest.warns(UserWarning, match="only the split train"):
        images = open_images(birds.parent)
    assert (images.classes, len(images)) == (["landbird", "waterbird"], 4)


@pytest.mark.parametrize("write, suffix", [(write_tar, ".tar"), (write_parquet, ".parquet")])
def test_shards_are_split_by_their_names(tmp_path, write, suffix):
    for count, split in enumerate(["validation", "train"], 1):
        write(tmp_path / f"{split}-00000-of-00001{suffix}", [(n, (jpeg(count + n), 0)) for n in range(count)])
    with pytest.warns(UserWarning, match="only the split"):
        assert [len(open_images(tmp_path, scoring)) for scoring in (False, True)] == [2, 1]


def instances(images, categories, pairs):
    notes = [{"image_id": image, "category_id": category, "segmentation": [[0, 1]]} for image, category in pairs]
    return json.dumps({"images": images, "categories": categories, "annotations": notes})


def test_coco_and_lvis_pick_each_image_once(tmp_path):
    names = {1: "val2017/000000000001.jpg", 2: "train2017/000000000002.jpg", 3: "val2017/000000000003.jpg"}
    for number, name in names.items():
        put(tmp_path / "coco" / name, jpeg(number))
    images = [{"id": number, "file_name": names[number].split("/")[1]} for number in (3, 1)]
    categories = [{"id": 24, "name": "zebra"}, {"id": 59, "name": "pizza"}]
    put(
        tmp_path / "coco/annotations/instances_val2017.json", instances(images, categories, [(1, 24), (1, 24), (3, 59)])
    )
    assert class_images(tmp_path / "coco", "n02391049").names == [names[1]]
    with pytest.raises(InputError, match="'zebar'.*'zebra'"):
        class_images(tmp_path / "coco", "zebar")
    training = instances([{"id": 2, "file_name": "000000000002.jpg"}], categories, [(2, 24)])
    put(tmp_path / "coco/annotations/instances_train2017.json", training)
    with pytest.warns(UserWarning, match="only the split train"):
        assert class_images(tmp_path / "coco", "zebra").names == [names[2]]
    assert class_images(f"{tmp_path / 'coco'},split=val", "zebra").names == [names[1]]

    images = [{"id": number, "coco_url": f"http://images.example/{name}"} for number, name in names.items()]
    senses = {1: "school_bus", 2: "bow_(weapon)", 3: "bow_(decorative_ribbons)"}
    categories = [{"id": number, "name": name, "synonyms": [name]} for number, name in senses.items()]
    lvis = put(tmp_path / "lvis/lvis_v1_val.json", instances(images, categories, [(1, 1), (2, 1), (3, 2)]))
    assert class_images(lvis.parent, "779", imagenet_labels()).names == [names[2], names[1]]
    assert class_images(lvis, "bow (weapon)").names == [names[3]]
    with pytest.raises(InputError, match="several categories"):
        class_images(lvis, "bow")
    with pytest.raises(InputError, match="Cannot read"):
        class_images(put(lvis, lvis.read_text()[:50]), "bow")


def test_visual_genome_by_name_or_synset(tmp_path):
    things = {1: ("Hummingbird ", []), 2: ("bird", ["hummingbird.n.01"]), 3: ("hummingbird feeder", [])}
    scenes = [{"image_id": n, "objects": [{"names": [name], "synsets": sets}]} for n, (name, sets) in things.items()]
    put(tmp_path / "objects.json", json.dumps(scenes))
    for name in ("VG_100K_2/1.jpg", "VG_100K/2.jpg", "VG_100K/3.jpg"):
        put(tmp_path / name, jpeg(0))
    assert class_images(tmp_path, "hummingbird").names == ["VG_100K/2.jpg", "VG_100K_2/1.jpg"]


def test_imagenet_opens_only_the_class_asked_for(tmp_path):
    put(class_folders(tmp_path) / CLASSES[0] / "would warn.jpg", b"")
    assert class_images(tmp_path, "zebra", imagenet_labels()).names == [f"n02391049/{n}.jpg" for n in range(3)]


def test_real_waterbirds_and_coco(shared_data):
    task = open_waterbirds(shared_data / "waterbirds")
    assert np.bincount(task.train.group).tolist() == [875, 46, 14, 265] and (len(task.val), len(task.test)) == (
        300,
        1200,
    )
    notes = json.loads((shared_data / "coco/annotations/instances_val2017.json").read_text())["annotations"]
    people = {f"val2017/{note['image_id']:012}.jpg" for note in notes if note["category_id"] == 1}
    assert class_images(shared_data / "coco", "person").names == sorted(people)
