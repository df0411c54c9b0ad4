import csv
import json
import shutil

import numpy as np
import pytest
import spotter
import tiny
from PIL import ExifTags, Image

from mmcrpn.cli import main
from mmcrpn.inference.detector import Detector
from mmcrpn.survey.exif import Capture, read_capture
from mmcrpn.survey.tables import write_csv

COUNTS = {"=sum(1).png": 0, "one/a.png": 3, "one/a.BMP": 6, "two/a.png": 9}


@pytest.fixture
def job(tmp_path):
    for name, count in COUNTS.items():
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(spotter.scene(200, 104, count)[0]).save(tmp_path / "photos" / name)
    model = spotter.save(tmp_path / "model.pth", tile_size=96)
    return ["predict", str(model), str(tmp_path / "photos"), "--out", str(tmp_path / "out")]


@pytest.fixture
def searches(monkeypatch):
    calls, find = [], Detector.find
    monkeypatch.setattr(Detector, "find", lambda *args: calls.append(1) or find(*args))
    return calls


def table(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def test_counts_detections_pictures_and_labels(job, tmp_path):
    out = tmp_path / "out"
    assert main([*job, "--pictures", "--labels", "yolo", "--labels", "labelme"]) == 0

    assert [row[:3] for row in table(out / "counts.csv")] == [
        ["image", "class", "count"],
        *(["'=sum(1).png", name, "0"] for name in ("gull", "'=tern")),
        *(["one/a.BMP", "gull", "4"], ["one/a.BMP", "'=tern", "2"]),
        *(["one/a.png", "gull", "2"], ["one/a.png", "'=tern", "1"]),
        *(["two/a.png", "gull", "6"], ["two/a.png", "'=tern", "3"]),
    ]
    found = [
        one
        for one in json.loads((out / "detections.json").read_text())
        if "two" in one["file_name"]
    ]
    _, expected = spotter.scene(200, 104, 9)
    assert sorted([*one["bbox"], one["category_id"]] for one in found) == [
        [x, y, 4, 4, label + 1] for x, y, _, _, label in expected
    ]
    assert len(list(out.glob("pictures/**/*.jpg"))) == 4
    x, y = next(row[:2] for row in expected if row[1] > 40 and row[4] == 0)
    assert np.array(Image.open(out / "pictures/two/a.jpg"))[y - 1, x + 1, :2].min() > 150  # Yellow.
    # The labels read back as the truth that the detections match.
    for kind in ("yolo", "labelme"):
        assert main(["convert", kind, str(out / kind), "--out", str(tmp_path / kind)]) == 0
        truth = json.loads((tmp_path / kind / "all.json").read_text())
        assert (len(truth["images"]), len(truth["annotations"])) == (4, 18)
        assert sorted(np.round(one["bbox"]).tolist() for one in truth["annotations"][-9:]) == [
            [x, y, 4, 4] for x, y, *_ in expected
        ]


def test_evaluate_reads_the_detections(job, tmp_path, capsys):
    (tmp_path / "photos/one/a.BMP").unlink()
    assert main([*job, "--labels", "labelme"]) == 0
    assert main(["convert", "labelme", str(tmp_path / "out/labelme"), "--out", str(tmp_path)]) == 0
    files = [str(tmp_path / name) for name in ("all.json", "out/detections.json", "scores.json")]
    assert main(["evaluate", *files[:2], "--protocol", "voc12", "--json", files[2]]) == 0
    assert json.loads((tmp_path / "scores.json").read_text())["ap50"] == 1


def test_unreadable_files_are_named_and_the_rest_are_counted(job, tmp_path, capsys):
    photos = tmp_path / "photos"
    Image.effect_noise((300, 300), 50).save(photos / "cut.jpg")
    (photos / "cut.jpg").write_bytes((photos / "cut.jpg").read_bytes()[:9000])
    Image.effect_noise((300, 300), 50).save(photos / "hole.jpg")
    with (photos / "hole.jpg").open("r+b") as file:
        file.seek(9000)
        file.write(bytes(4096))
    (photos / "phone.HEIC").touch()
    (photos / "empty.tif").touch()
    (photos / "gone.png").symlink_to("nowhere")
    assert main(job) == 1
    errors = capsys.readouterr().err
    assert all(name in errors for name in ("cut.jpg", "hole.jpg", "empty.tif", "gone.png"))
    assert "4 files" in errors and "phone.HEIC: not counted" in errors
    assert len(table(tmp_path / "out/counts.csv")) == 1 + 2 * len(COUNTS)


def test_an_interrupted_folder_resumes_and_only_changed_photos_are_searched_again(
    job, tmp_path, searches, monkeypatch
):
    find = Detector.find

    def interrupted(*args):
        if len(searches) == 2:
            raise KeyboardInterrupt
        return find(*args)

    with monkeypatch.context() as patch:
        patch.setattr(Detector, "find", interrupted)
        assert main(job) == 130
    assert not (tmp_path / "out/counts.csv").exists()
    assert main([*job, "--pictures"]) == 0
    assert len(searches) == 4
    drawn = (tmp_path / "out/pictures/two/a.jpg").read_bytes()

    Image.fromarray(spotter.scene(64, 64, 1)[0]).save(tmp_path / "photos/one/a.png")
    assert main([*job, "--pictures", "--threshold", "1"]) == 0
    assert len(searches) == 5
    assert {row[2] for row in table(tmp_path / "out/counts.csv")[1:]} == {"0"}
    assert (tmp_path / "out/pictures/two/a.jpg").read_bytes() != drawn


def test_nothing_of_the_users_or_of_another_job_is_replaced(job, tmp_path, capsys):
    assert main([*job, "--labels", "yolo"]) == 0
    (tmp_path / "out/yolo/two/a.txt").write_text("corrected")
    assert main([*job, "--labels", "yolo"]) == 0
    assert (tmp_path / "out/yolo/two/a.txt").read_text() == "corrected"
    Image.new("RGB", (9, 9)).save(tmp_path / "more.png")
    other = spotter.save(tmp_path / "other.pth")
    for arguments, message in [
        ([job[0], str(other), *job[2:]], "another model"),
        ([*job[:2], job[2] + "/one", *job[3:]], "holds results for"),
        ([*job[:4], str(tmp_path / "photos/one")], "holds other files"),
        ([*job[:3], str(tmp_path / "more.png"), *job[3:]], "would rename"),
    ]:
        assert main(arguments) == 1
        assert message in capsys.readouterr().err


def test_results_inside_the_input_are_not_counted_again(job, tmp_path):
    for name in ("first", "second"):
        out = tmp_path / "photos" / name
        assert main([*job[:4], str(out), "--pictures", "--labels", "yolo"]) == 0
        assert len(table(out / "counts.csv")) == 1 + 2 * len(COUNTS)


def test_a_saturated_photo_is_named_on_every_run(job, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("mmcrpn.models.tiled.ROOMS", (1,))
    Image.fromarray(spotter.scene(256, 256, 1024)[0]).save(tmp_path / "photos/full.png")
    job[1] = str(spotter.save(tmp_path / "model.pth", tile_size=256))
    for _ in range(2):
        assert main(job) == 0
        assert "full.png: counted too low" in capsys.readouterr().err


def test_two_processes_write_the_same_files(job, tmp_path):
    assert main([*job, "--pictures"]) == 0
    shutil.move(tmp_path / "out", tmp_path / "alone")
    launch = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    tiny.succeed(*launch, "-m", "mmcrpn", *job, "--pictures")
    files = [path.relative_to(tmp_path / "alone") for path in (tmp_path / "alone").rglob("*.*")]
    files = [path for path in files if not str(path).startswith(".")]
    assert len(files) == 6
    for path in files:
        assert (tmp_path / "out" / path).read_bytes() == (tmp_path / "alone" / path).read_bytes()


@pytest.mark.parametrize(
    ("taken", "gps", "expected"),
    [
        (
            {0x9003: "2024:03:09 07:05:01", 0x9011: "-06:00"},
            {1: "S", 2: (38.0, 30.0, 36.0), 3: "W", 4: (92.0, 15.0, 0.0), 5: b"\1", 6: 12.5},
            Capture("2024-03-09T07:05:01-06:00", -38.51, -92.25, -12.5),
        ),
        (
            {0x9003: "2024:03:09 07:05:01"},
            {1: "N", 2: (1.0, 0.0, 0.0), 3: "E", 4: (2.0, 0.0, 0.0)},
            Capture("2024-03-09T07:05:01", 1, 2),
        ),
        ({0x9003: "0000:00:00 00:00:00"}, {1: "N"}, Capture()),
        ({}, {1: "N", 2: (0.0, 0.0, 0.0), 3: "E", 4: (0.0, 0.0, 0.0)}, Capture()),
    ],
)
def test_time_and_place(taken, gps, expected, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif], exif[ExifTags.IFD.GPSInfo] = taken, gps
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    assert read_capture(tmp_path / "a.jpg") == expected


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_csv(tmp_path / "a.csv", ["a"], [[" @x", "a;=1", "-1", -1.5, "möwe, 2", None]])
    assert table(tmp_path / "a.csv")[1] == ["' @x", "a;'=1", "'-1", "-1.5", "möwe, 2", ""]
