"""Which photos a path means, and with which labels: tables, splits, masks and copies."""

import json
import shutil

import pytest
from PIL import Image

from visionclt.audit.model_audit import labelled_photos
from visionclt.backbones.checkpoints import read_labels
from visionclt.data.images import Images, open_images
from visionclt.errors import InputError

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.filterwarnings("ignore:.*(is read. To choose|has no row for)"),
]


def lay_out(root, photos, **tables):
    "Write a photo at each path, and each table under its key, with `__` for a slash and `_` before the suffix."
    for shade, name in enumerate(photos.split()):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), shade).save(root / name)
    for key, text in tables.items():
        path = root / ".".join(key.replace("__", "/").rsplit("_", 1))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return root


def labels(source, scoring=False):
    return {photo.name: photo.label for photo in open_images(source, scoring).photos}


def lines(*rows):
    return "\n".join(json.dumps({"file_name": name, "label": label}) for name, label in rows)


def test_a_competitions_table_labels_its_own_split_and_not_the_sample_submission(tmp_path):
    photos = "train_images/1.png train_images/2.png test_images/1.png test_images/7.png"
    tables = dict(train_csv="id,label\n1,rust\n2,scab", test_csv="id\n1\n7", sample_submission_csv="id,label\n1,x\n7,x")
    lay_out(tmp_path, photos, **tables)
    assert labels(tmp_path) == labels(tmp_path, True) == {"train_images/1.png": "rust", "train_images/2.png": "scab"}
    assert labels(f"{tmp_path},split=test") == {"test_images/1.png": None, "test_images/7.png": None}


def test_photos_spread_over_parts(tmp_path):
    table = "lesion_id,image_id,dx\nL1,a,mel\nL2,b,nv\nL3,c,mel"
    lay_out(tmp_path, "set_part_1/a.png set_part_1/b.png set_part_2/c.png", set_metadata_csv=table)
    assert list(labels(tmp_path).values()) == ["mel", "nv", "mel"]


def test_each_split_has_its_own_metadata(tmp_path):
    tables = {"train__metadata_jsonl": lines(("a.png", "oak"), ("b.png", "elm"))}
    tables["test__metadata_csv"] = "file_name,label\na.png,elm\nb.png,ash"
    lay_out(tmp_path, "train/a.png train/b.png test/a.png test/b.png", **tables)
    assert labels(tmp_path) == {"train/a.png": "oak", "train/b.png": "elm"}
    assert labels(tmp_path, scoring=True) == {"test/a.png": "elm", "test/b.png": "ash"}
    for source in ("train", "train/metadata.jsonl"):
        assert labels(tmp_path / source) == {"a.png": "oak", "b.png": "elm"}


@pytest.mark.parametrize("lead", ["scans/", "old name/", "/mnt/data/scans/", "D:\\data\\scans\\"])
def test_paths_that_start_above_the_table(tmp_path, lead):
    table = f"Path,label\n{lead}valid/patient1/view.png,1.0\n{lead}valid/patient2/view.png,0.0"
    root = lay_out(tmp_path / "scans", "valid/patient1/view.png valid/patient2/view.png", valid_csv=table)
    assert (
        labels(root) == labels(root / "valid.csv") == {"valid/patient1/view.png": "1", "valid/patient2/view.png": "0"}
    )


def test_another_splits_table_does_not_label_photos_of_the_same_name(tmp_path):
    lay_out(tmp_path, "train/a.png train/b.png", other_csv="file,label\ntest/a.png,x\ntest/b.png,y")
    with pytest.raises(InputError, match="names no image"):
        open_images(tmp_path / "other.csv")


def test_a_table_in_a_folder_of_its_own(tmp_path):
    lay_out(tmp_path, "images/a.png images/b.png", notes__truth_csv="image,MEL,NV\na,0.0,1.0\nb,1.0,0.0")
    assert labels(tmp_path) == {"images/a.png": "NV", "images/b.png": "MEL"}


def test_class_folders_and_a_table_must_agree(tmp_path):
    lay_out(tmp_path, "cat/a.png cat/b.png dog/c.png", breeds_csv="file,breed\na.png,manx\nb.png,rex\nc.png,pug")
    with pytest.raises(InputError, match="breeds.csv give different labels.*label=folders or ,label=COLUMN"):
        open_images(tmp_path)
    assert list(labels(f"{tmp_path},label=breed").values()) == ["manx", "rex", "pug"]
    assert list(labels(f"{tmp_path},label=folders").values()) == ["cat", "cat", "dog"]
    lay_out(tmp_path, "", breeds_csv="file,label\na,0\nc,1", log_csv="epoch,loss\n1,2", sites_csv="file,site\na,x")
    (tmp_path / "notes.csv").write_bytes("name,category\nZoë,owner".encode("cp1252"))
    assert list(labels(tmp_path).values()) == ["cat", "cat", "dog"]


def test_a_table_of_class_names_is_not_about_the_photos(tmp_path):
    lay_out(tmp_path, "a.png", train_csv="id,label\na,x", classes_csv="wnid,name\nn1,crane\nn2,crane")
    assert labels(tmp_path) == {"a.png": "x"}


def test_an_unknown_label_column_is_asked_for(tmp_path, cli, tiny):
    lay_out(tmp_path, "part_1/a.png part_2/b.png", eyes_csv="image,side,level\na,left,red\nb,right,blue")
    with pytest.warns(UserWarning, match="no labels.*label=COLUMN.*side, level"):
        assert set(labels(tmp_path).values()) == {None}
    for source in (f"{tmp_path / 'eyes.csv'},label=level", f"{tmp_path},label=Level"):
        assert labels(source) == {"part_1/a.png": "red", "part_2/b.png": "blue"}
        assert json.loads(cli("evaluate", tiny / "clt", "--images", source, "--json").stdout)["labelled_images"] == 2
    with pytest.raises(InputError, match="no column 'grade'.*side, level"):
        open_images(f"{tmp_path},label=grade")


def test_both_columns_can_be_named(tmp_path):
    lay_out(tmp_path, "a.png b.png", scans_csv="Aufnahme;Befund\na.png;gut\nb.png;schlecht")
    with pytest.raises(InputError, match="file=COLUMN,label=COLUMN"):
        open_images(tmp_path / "scans.csv")
    assert labels(f"{tmp_path / 'scans.csv'},file=Aufnahme,label=Befund") == {"a.png": "gut", "b.png": "schlecht"}


def test_tables_that_disagree_are_refused(tmp_path):
    lay_out(tmp_path, "a.png b.png", first_csv="file,label\na,x\nb,y", second_csv="file,label\na,x\nb,x")
    with pytest.raises(InputError, match="first.csv and second.csv .* b.png"):
        open_images(tmp_path)


def test_label_studios_export_finds_the_uploaded_files(tmp_path):
    table = "choice,id,image\nash,1,/data/upload/1/a1b2c3d4-IMG_1.png\nelm,2,/data/upload/1/0badf00d-IMG_2.png"
    assert labels(lay_out(tmp_path, "IMG_1.png IMG_2.png", export_csv=table)) == {
        "IMG_1.png": "ash",
        "IMG_2.png": "elm",
    }


@pytest.mark.parametrize("form", ["{split}/{label}", "{label}/{split}", "zip/{split}/{split}/{label}"])
@pytest.mark.parametrize(
    "splits", ["train val", "Training Testing", "seg_train seg_test", "train2017 val2017", "train validate"]
)
def test_splits_stay_apart_however_they_are_spelled(tmp_path, form, splits):
    parts = [
        {f"{form.format(split=split, label=own)}/1.png": own for own in ("cat", "dog")} for split in splits.split()
    ]
    lay_out(tmp_path, " ".join([*parts[0], *parts[1]]))
    assert [labels(tmp_path), labels(tmp_path, scoring=True)] == parts
    assert labels(f"{tmp_path},split=all") == parts[0] | parts[1]


@pytest.mark.parametrize(
    "tables",
    [
        dict(labels_csv="file,label,Set\na,x,Train\nb,y,Train\nc,x,Valid\nd,y,Valid"),
        dict(labels_csv="file,label,Set\na,x,TRAIN\nb,y,TRAIN\nc,x,VALIDATE\nd,y,VALIDATE"),
        dict(train_csv="file,label\na,x\nb,y", val_csv="file,label\nc,x\nd,y"),
    ],
)
def test_a_tables_splits_stay_apart(tmp_path, tables):
    lay_out(tmp_path, "a.png b.png c.png d.png", **tables)
    assert [list(labels(tmp_path, scoring)) for scoring in (False, True)] == [["a.png", "b.png"], ["c.png", "d.png"]]


@pytest.mark.parametrize("beside", ["external/0/1.png external/1/1.png", "external/0/1.png", "samples/1.png"])
def test_a_split_and_a_folder_of_unknown_name_are_not_two_classes(tmp_path, beside):
    lay_out(tmp_path, f"train/0/1.png train/1/1.png {beside}")
    with pytest.raises(InputError, match="label=folders.* one folder such as train"):
        open_images(tmp_path)
    assert set(labels(f"{tmp_path},label=folders").values()) == {"train", beside.partition("/")[0]}


def test_two_levels_are_refused_although_one_folder_lacks_a_class(tmp_path):
    with pytest.raises(InputError, match="label=folders"):
        open_images(lay_out(tmp_path, "a/ant/1.png a/cat/1.png a/dog/1.png b/cat/1.png b/dog/1.png"))


@pytest.mark.parametrize("column", ["partition", "data_split"])
def test_numbered_splits_are_asked_about(tmp_path, column):
    lay_out(tmp_path, "a.png b.png", labels_csv=f"file,label,{column}\na,x,0\nb,y,1")
    with pytest.raises(InputError, match="has the splits 0, 1"):
        open_images(tmp_path)
    assert labels(f"{tmp_path},split=1") == {"b.png": "y"}


@pytest.mark.parametrize(
    "ending, tables",
    [
        ("", dict(splits_csv="file,split\na,train\nb,test\nc,train\nd,test")),
        ("", dict(train_csv="file\na\nc", test_csv="file\nb\nd")),
        (",label=folders", dict(sites_csv="file,label,split\na,u,train\nb,v,test\nc,u,train\nd,v,test")),
        ("/splits.csv,label=folders", dict(splits_csv="file,split\na,train\nb,test\nc,train\nd,test")),
    ],
)
def test_a_table_splits_photos_that_folders_label(tmp_path, ending, tables):
    source = f"{lay_out(tmp_path, 'cat/a.png cat/b.png dog/c.png dog/d.png', **tables)}{ending}"
    assert labels(source) == {"cat/a.png": "cat", "dog/c.png": "dog"}
    assert labels(source, scoring=True) == {"cat/b.png": "cat", "dog/d.png": "dog"}


def test_a_folder_of_splits_gives_a_model_the_training_classes(tmp_path):
    lay_out(tmp_path, "test/cat/1.png train/cat/1.png train/dog/1.png")
    assert read_labels(str(tmp_path)) == ["cat", "dog"]


def test_a_command_takes_the_split_after_its_path(cli, tiny, tmp_path):
    lay_out(tmp_path, "train/red/1.png val/red/1.png test/red/1.png test/blue/1.png test/blue/2.png")
    outcome = cli("evaluate", tiny / "clt", "--images", f"{tmp_path},split=test", "--json")
    assert json.loads(outcome.stdout)["images"] == 3


def test_a_manifest_finds_photos_of_every_split(tmp_path):
    root = lay_out(tmp_path / "old", "train/cat/a.png val/dog/b.png")
    manifest = open_images(f"{root},split=all").manifest()
    assert Images.from_manifest(manifest, root.rename(tmp_path / "new")).labels == [0, 1]


@pytest.mark.parametrize("mask", ["masks/1.png", "labels/1.png", "annotations/1.png", "images/1_seg.png"])
def test_masks_are_not_photos(tmp_path, mask):
    lay_out(tmp_path, f"ill/images/1.png ill/{mask} well/images/1.png well/{mask}")
    assert labels(tmp_path) == {"ill/images/1.png": "ill", "well/images/1.png": "well"}


@pytest.mark.parametrize("place", ["backup", "zz/old"])
def test_a_copy_of_the_data_set_changes_nothing(tmp_path, place):
    root = lay_out(tmp_path / "set", "cat/a.png cat/b.png dog/c.png")
    clean = labels(root)
    shutil.copytree(shutil.copytree(root, tmp_path / "copy"), root / place)
    with pytest.warns(UserWarning, match="repeating its other photos|only what is in no split"):
        assert labels(root) == clean


def test_copies_from_another_source_do_not_displace_labelled_photos(tmp_path):
    root = lay_out(tmp_path / "set", "cat/a.png dog/b.png")
    other = lay_out(tmp_path / "other", "inbox/a.png inbox/b.png")
    with pytest.warns(UserWarning, match="no class inbox"):
        assert labelled_photos([other, root], ["cat", "dog"], None).names == ["cat/a.png", "dog/b.png"]


def test_a_photo_under_two_classes_is_named_and_has_no_label(tmp_path):
    lay_out(tmp_path, "cat/a.png cat/b.png dog/c.png")
    shutil.copy(tmp_path / "cat/a.png", tmp_path / "dog/d.png")
    with pytest.warns(UserWarning, match="cat/a.png = dog/d.png"):
        assert labels(tmp_path) == {"cat/a.png": None, "cat/b.png": "cat", "dog/c.png": "dog"}
