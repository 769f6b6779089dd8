import numpy as np

from tests.support import field, png, tensor_proto, write_tfrecord
from tests.support.window import current_number, near
from viewer.dataset import placement
from viewer.dataset.dataset import ShardSet
from viewer.tasks import event_series
from viewer.ui.widgets.series import curve_colour


def event(step, tag, tensor):
    value = field(1, tag) + field(8, tensor_proto(tensor))
    return field(1, 1.7e9) + field(2, step) + field(5, field(1, value))


def write_run(folder, scale):
    events = [field(1, 1.7e9) + field(3, "brain.Event:2")]
    for step in range(0, 50, 10):
        image = png(np.full((8, 8, 3), (step, 0, 200), np.uint8))
        events += [
            event(step, "sample", [b"8", b"8", image]),
            event(step, "loss", np.float32(scale * (50 - step))),
            event(step, "weights", np.array([[step, step + 1, 5], [step + 1, step + 2, 5]], "f8")),
        ]
    folder.mkdir(parents=True)
    write_tfrecord(folder / "events.out.tfevents.1.host", events, damaged=[14] if scale > 1 else [])


def test_scalars_images_and_histograms_over_steps(show, tmp_path):
    write_run(tmp_path / "logs" / "train", 1)
    write_run(tmp_path / "logs" / "validation", 2)
    it = show(tmp_path / "logs")
    assert (it.pane, it.view.tags.currentText()) == ("run", "loss")
    assert [text for _, text in it.view.legend.scale.keys] == ["train", "validation"]
    assert near(it.patch(20, 30), curve_colour(0)).any()
    assert near(it.patch(20, 60), curve_colour(1)).any()
    assert "1 damaged" in it.notes
    assert it.point_at(20, 58) == "validation, step 20:  60"
    it.click(20, 31)
    assert current_number(it.window) == 8
    it.pick(it.view.tags, "sample")
    assert it.colour(4, 4) == [20, 0, 200]
    it.view.slider.setValue(4)
    it.wait()
    assert it.colour(4, 4) == [40, 0, 200]
    it.pick(it.view.tags, "weights")
    assert it.view.value.text() == "Step 40:  median 41"
    assert it.view.bars.isVisible()


def test_large_logs_are_read_in_other_processes_with_the_same_result(tmp_path, monkeypatch):
    write_run(tmp_path / "train", 2)
    monkeypatch.setattr(placement, "_FEW_BYTES", 0)
    shares = []
    summaries = event_series.read_summaries(ShardSet([tmp_path]), shares.append)
    loss = summaries.tags["summary/loss"]["train"]
    assert (loss.steps.tolist(), loss.values.tolist()) == ([0, 10, 20, 30], [100, 80, 60, 40])
    assert (summaries.skipped, shares) == (1, [1.0])
