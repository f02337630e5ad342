"""`score boxes` gives the right score, or refuses, for labels and predictions as people keep them."""

import json
import unicodedata

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

PERFECT = pytest.approx(0.995)
BOX, ELSEWHERE = "0.4 0.5 0.2 0.1", "0.8 0.1 0.1 0.1"
TRUE, FOUND = f"0 {BOX}\n", f"0 {BOX} 0.9\n"
PLAIN = {"truth/a.txt": TRUE, "truth/b.txt": TRUE, "pred/a.txt": FOUND, "pred/b.txt": FOUND}
WIDTH, HEIGHT = 500, 800
IN_PIXELS = [150, 360, 100, 80]


@pytest.fixture
def score(castgan, tmp_path, monkeypatch):
    """Write the files that are not None, and score them: the one result, or the refusal."""
    monkeypatch.chdir(tmp_path)

    def run(files, *flags, truth="truth", pred="pred", status=0):
        for name, content in files.items():
            if content is not None:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        flags += ("--data", "m.csv") if "m.csv" in files else ()
        flags += ("--truth", truth) if truth else ()
        done = castgan("score", "boxes", "--pred", pred, "--json", *flags, status=status)
        return " ".join(done.err.split()) if status else done.json[0]

    return run


def of_classes(true, found):
    """Two images in which the first of each list is the fracture, and the others lie elsewhere."""
    places = [BOX, ELSEWHERE, ELSEWHERE]
    truth = "".join(f"{kind} {place}\n" for kind, place in zip(true, places, strict=False))
    pred = "".join(f"{kind} {place} 0.9\n" for kind, place in zip(found, places, strict=False))
    return {"truth/a.txt": truth, "truth/b.txt": truth, "pred/a.txt": pred, "pred/b.txt": pred}


def coco(boxes, categories=((1, "fractured"),), folder=""):
    return {
        "images": [
            {"id": number, "file_name": f"{folder}{name}.jpg", "width": WIDTH, "height": HEIGHT}
            for number, name in enumerate(boxes, 10)
        ],
        "categories": [{"id": number, "name": name} for number, name in categories],
        "annotations": [
            {"id": 100 * number + index, "image_id": number, "category_id": 1, "bbox": box, "area": 1, "iscrowd": 0}
            for number, own in enumerate(boxes.values(), 10)
            for index, box in enumerate(own)
        ],
    }


def results(**changes):
    return [{"image_id": 10, "category_id": 1, "bbox": IN_PIXELS, "score": 0.9} | changes]


def voc(boxes, scores=None, width=WIDTH):
    objects = [
        f"<object><name>fracture</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>"
        f"</bndbox>{f'<score>{scores[index]}</score>' if scores else ''}</object>"
        for index, (x, y, w, h) in enumerate(boxes)
    ]
    return f"<annotation><size><width>{width}</width><height>{HEIGHT}</height></size>{''.join(objects)}</annotation>"


NFD = unicodedata.normalize("NFD", "é")
TWO_SOURCES = {"truth/a.txt": f"3 {BOX}\n0 {ELSEWHERE}\n", "m.csv": "image,fracture_class\na.png,3\nb.png,0\n"}
RIGHT = {
    "repeated labels": {"truth/a.txt": TRUE * 2},
    "suffix and case": {"pred/a.txt": None, "pred/b.txt": None, "pred/a.png.txt": FOUND, "pred/B.TXT": FOUND},
    "polygons": {"truth/a.txt": "0 .3 .45 .5 .5 .4 .55\n", "pred/b.txt": "0 .3 .45 .5 .45 .5 .55 .3 .55 .9\n"},
    "just outside": {"pred/a.txt": FOUND + "0 .5 .5 1.03 .4 .002\n0 -.001 .5 .1 .1 .002\n"},
    "hidden": {"truth/.ipynb_checkpoints/a-checkpoint.txt": TRUE, "pred/._a.txt": "\0", "truth/classes.txt": "x"},
    "accents": {"truth/é.txt": TRUE, f"pred/{NFD}.txt": FOUND},
    "accents in a manifest": {f"truth/{NFD}.txt": TRUE, f"pred/{NFD}.txt": FOUND, "m.csv": "image\né.png\n"},
    "a class for each row": TWO_SOURCES,
    "a detector that calls it 3": TWO_SOURCES | {"pred/a.txt": f"3 {BOX} .9", "pred/b.txt": f"3 {BOX} .9"},
    "a list of images": {"truth/val.txt": "a.png", "m.csv": "image\na.png\nb.png\nval/c.png\n"},
    "healthy without a file": {"m.csv": "image,fracture,labels\na.png,1,\nb.png,,\nc.png,0,c.txt\nd.png,,\n"},
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_perfect_detector_scores_as_one(score, name):
    found = score(PLAIN | RIGHT[name])
    assert found["ap50_95"] == PERFECT
    assert found["matched"]["truth"]["boxes"] == {"accents": 3, "accents in a manifest": 1}.get(name, 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pred/b.txt": None, "pred/b_suppressed.txt": FOUND}, "nothing for the image b, but has b_suppressed"),
        ({"pred/b.txt": None, "pred/val/b.txt": FOUND}, "but has val/b"),
        ({"truth/im007.txt": TRUE, "pred/im_7.txt": FOUND}, "but has im_7"),
        ({"truth/b.txt": None, "truth/val/b.txt": TRUE, "m.csv": "image\na.png\nb.png\n"}, "but has val/b"),
        ({"pred/b.png.txt": FOUND}, "twice"),
        ({"m.csv": "image,fracture\na.png,1\nc.png,1\n"}, "c.png, which has fracture = 1"),
        ({"m.csv": "image,labels\na.png,\nc.png,other/c.txt\n"}, "no label in truth"),
        ({"m.csv": "image,fracture\na.png,1\nb.png,1\n", "truth/b.txt": ""}, "no fracture box"),
        ({"m.csv": "image\nx/a.png\ny/a.png\n"}, "would share a"),
        ({"m.csv": "image\nc.png\n", "truth/c.txt": TRUE}, "no file name in common"),
        ({"pred/a.txt": "0 200 400 100 80 0.9\n"}, "shares of the image"),
        ({"pred/a.txt": TRUE}, "and a confidence"),
        ({"pred/a.txt": "0 .4 .5 -.2 .1 .9"}, "negative"),
        ({"truth/a.xml": voc([])}, "both YOLO and Pascal VOC"),
    ],
)
def test_what_is_ambiguous_is_refused(score, changes, message):
    assert message in score(PLAIN | changes, status=2)


def test_a_test_image_does_not_take_the_file_of_its_namesake(score):
    tables = {"m.csv": "image,patient\nx/a.png,1\ny/a.png,2\n", "s.csv": "patient,split\n1,train\n2,test\n"}
    assert "would share" in score(PLAIN | tables, "--split", "s.csv", status=2)


@pytest.mark.parametrize(
    ("true", "found", "flags"),
    [
        ([3, 8], [0], ["--class", 3]),
        ([3, 0], [3, 0], ["--class", 3]),
        ([3, 0], [0], ["--class", 3, "--pred-class", 0]),
        ([0], [3, 0, 8], ["--pred-class", 3]),
        ([0], [0, 1], ["--class", 0]),
    ],
)
def test_labels_and_detectors_number_their_own_classes(score, true, found, flags):
    assert score(of_classes(true, found), *flags)["ap50"] == PERFECT


@pytest.mark.parametrize(
    ("true", "found", "flags", "message"),
    [
        ([3, 0], [3, 0], [], "give --class"),
        ([3], [0], [], "give --class"),
        ([3], [3], ["--class", 2], "check --class"),
        ([3, 0], [0], ["--class", 3], "give --pred-class"),
        ([0], [3, 0, 8], [], "give --pred-class"),
        ([3], [1, 0], ["--class", 3], "give --pred-class"),
        ([0], [0], ["--pred-class", 3], "check --pred-class"),
    ],
)
def test_an_unclear_class_is_asked_for(score, true, found, flags, message):
    assert message in score(of_classes(true, found), *flags, status=2)


def test_a_detector_that_finds_nothing_scores_zero(score):
    assert score(PLAIN | {"pred/a.txt": "", "pred/b.txt": ""})["ap50"] == 0
    assert score({"t.json": coco({"a": [IN_PIXELS]}), "p.json": []}, truth="t.json", pred="p.json")["ap50"] == 0


def test_a_manifest_brings_its_own_labels(score):
    labels = {"one/x.txt": f"3 {BOX}\n8 {ELSEWHERE}\n", "two/y.txt": TRUE}
    manifest = {"m.csv": "image,labels,fracture_class\na.png,one/x.txt,3\nb.png,two/y.txt,\nc.png,,\n"}
    found = score(PLAIN | labels | manifest, truth=None)
    assert (found["ap50"], found["images"], found["matched"]["truth"]["classes"]) == (PERFECT, 3, ["0", "3"])


def test_what_was_matched_is_printed(score, castgan):
    score(PLAIN | {"pred/z.txt": FOUND, "truth/a.txt": f"{TRUE}8 {ELSEWHERE}\n"}, "--class", 0)
    printed = castgan("score", "boxes", "--truth", "truth", "--pred", "pred", "--class", 0).out
    assert "truth (YOLO): 2 boxes of class 0 scored, 1 of other classes not. 2 images matched, 1 unmatched" in printed
    assert "pred (YOLO): 3 boxes of class 0 scored, 0 of other classes not. 3 images matched, 0 unmatched" in printed


def test_every_format_gives_the_score_of_pycocotools(score):
    random = np.random.default_rng(0)
    truths = {f"im{number}": random.uniform(40, 200, (number % 3, 4)).tolist() for number in range(60)}
    found = {
        name: [*(np.reshape(boxes, (-1, 4)) + random.normal(0, 12, (len(boxes), 4))).tolist(), [20, 20, 90, 90]]
        for name, boxes in truths.items()
    }
    scores = {name: random.random(len(boxes)).tolist() for name, boxes in found.items()}
    whole = coco(found, folder="D:\\wrists\\")
    for entry, confidence in zip(whole["annotations"], np.concatenate(list(scores.values())), strict=True):
        entry["score"] = confidence
    files = {"t.json": coco(truths, folder="images/"), "whole.json": whole}
    files["results.json"] = [{key: entry[key] for key in results()[0]} for entry in whole["annotations"]]
    for name in truths:
        files |= {f"t-voc/{name}.xml": voc(truths[name]), f"p-voc/{name}.xml": voc(found[name], scores[name])}
        files[f"pred/{name}.txt"] = "".join(
            f"0 {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT} {confidence}\n"
            for (x, y, w, h), confidence in zip(found[name], scores[name], strict=True)
        )
    pairs = [("t.json", "results.json"), ("t.json", "pred"), ("t-voc", "whole.json"), ("t-voc", "p-voc")]
    ours = [score(files, truth=truth, pred=pred)["ap50_95"] for truth, pred in pairs]
    peer = COCOeval(labels := COCO("t.json"), labels.loadRes("results.json"), "bbox")
    peer.evaluate()
    peer.accumulate()
    # pycocotools averages the 101 precisions, where ultralytics integrates them and counts none at the last recall.
    precisions = peer.eval["precision"][:, :, 0, 0, -1]
    assert ours == pytest.approx([ours[0]] * 4)
    assert 0.1 < ours[0] == pytest.approx(precisions.mean(), abs=0.01)


ONE = coco({"a": [IN_PIXELS]})
SEVERAL = coco({"a": [IN_PIXELS]}, [(1, "radius"), (2, "metal")])
SEVERAL["annotations"].append({"id": 1, "image_id": 10, "category_id": 2, "bbox": [5, 5, 20, 20]})


@pytest.mark.parametrize(
    ("truth", "found", "flags"),
    [
        ("\ufeff" + json.dumps(ONE), results(), []),
        (coco({"a": [IN_PIXELS] * 2}), results(), []),
        (ONE, results(category_id=0), []),
        (SEVERAL, results() + results(category_id=2, score=1, bbox=[5, 5, 20, 20]), ["--class", "radius"]),
        (SEVERAL, results(), ["--class", 1]),
    ],
)
def test_coco_as_it_is_saved(score, truth, found, flags):
    assert score({"t.json": truth, "p.json": found}, *flags, truth="t.json", pred="p.json")["ap50"] == PERFECT


@pytest.mark.parametrize(
    ("truth", "found", "message"),
    [
        (ONE, results(image_id=11), "image_id 11"),
        (ONE, results(bbox=[0.3, 0.45, 0.2, 0.1]), "500 x 800 pixels"),
        (ONE, results(bbox=[900, 900, 50, 50]), "500 x 800 pixels"),
        (ONE, results(score=None), "needs a score"),
        (ONE, results(category_id=0) + results(category_id=1), "give --pred-class"),
        (SEVERAL, results(), "give --class"),
        (ONE | {"images": ONE["images"] * 2}, results(), "same id"),
        (ONE | {"annotations": results(iscrowd=1)}, results(), "iscrowd"),
        (ONE, coco({"a": [], "b": []}), "no label in t.json for b"),
        ({"images": []}, results(), "lacks 'annotations'"),
        ("{", results(), "as COCO JSON"),
        (results(), results(), "give their COCO file as --truth"),
    ],
)
def test_faults_in_coco_are_named(score, truth, found, message):
    assert message in score({"t.json": truth, "p.json": found}, truth="t.json", pred="p.json", status=2)


def test_coco_labels_of_the_fractured_images_alone(score):
    files = PLAIN | {"t.json": ONE, "m.csv": "image,fracture,fracture_class\nx/a.png,1,0\ny/b.png,0,0\n"}
    found = score(files | {"pred/b.txt": f"0 {BOX} 0.95"}, truth="t.json")
    assert found["ap50"] == pytest.approx(0.995 / 2)


@pytest.mark.parametrize(
    ("truth", "found", "message"),
    [
        (voc([IN_PIXELS], width=0), voc([]), "width and height"),
        (voc([IN_PIXELS]), voc([IN_PIXELS]), "needs a score"),
        (voc([[9, 9, -5, 5]]), voc([]), "as Pascal VOC"),
        (voc([IN_PIXELS])[:-5], voc([]), "as Pascal VOC"),
        (voc([IN_PIXELS]), "<annotations><image/></annotations>", "as Pascal VOC"),
    ],
)
def test_faults_in_pascal_voc_are_named(score, truth, found, message):
    assert message in score({"truth/a.xml": truth, "pred/a.xml": found}, status=2)
