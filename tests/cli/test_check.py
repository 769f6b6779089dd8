from tests.support import example, jpeg, picture, recordscope, write_recordio, write_tfrecord

PAYLOADS = [example({"id": number}) for number in range(20)]


def test_a_healthy_file_says_what_was_checked(tmp_path):
    result = recordscope("check", write_recordio(tmp_path / "a.rec", PAYLOADS))
    assert result.status == 0
    assert result.out.startswith("20 records, 20 intact: no problems found.\n")
    assert "cannot be known" in result.out and "was not checked" in result.out


def test_json_numbers_records_through_the_dataset(tmp_path):
    write_tfrecord(tmp_path / "0.tfrecord", PAYLOADS)
    second = write_tfrecord(tmp_path / "1.tfrecord", PAYLOADS, "gzip", damaged=[0])
    result = recordscope("check", tmp_path, "--json")
    report = result.json
    assert (result.status, report["records"], report["intact"]) == (1, 40, 39)
    assert [one["compression"] for one in report["files"]] == [None, "gzip"]
    (finding,) = report["findings"]
    assert "checksum" in finding.pop("message")
    assert finding == {
        "kind": "checksum",
        "severity": "error",
        "path": str(second),
        "record": 20,
        "offset": 0,
        "length": len(PAYLOADS[0]) + 16,
        "feature": None,
        "item": None,
    }


def test_warnings_alone_are_no_failure(tmp_path):
    path = write_tfrecord(tmp_path / "a", [example({"x": float("inf")})])
    result = recordscope("check", path, "--deep")
    assert result.status == 0 and "1 warning" in result.out and "was decoded" in result.out


def test_a_large_deep_check_runs_in_processes(tmp_path):
    image = jpeg(picture(640, 480))
    payloads = [example({"image": image})] * 150
    payloads[3] = payloads[140] = example({"image": image[:-2000]})
    result = recordscope(
        "check", write_tfrecord(tmp_path / "a", payloads), "--deep", "--json", process=True
    )
    assert (result.status, result.err) == (1, "")
    assert [one["record"] for one in result.json["findings"]] == [3, 140]


def test_a_missing_path_is_wrong_usage(tmp_path):
    result = recordscope("check", tmp_path / "absent")
    assert result.status == 2 and "does not exist" in result.err
