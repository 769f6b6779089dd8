from viewer.core.limits import MAX_SILENT_SECONDS, MIB
from viewer.workers.isolation import Pulse


def seconds_to_hang(pulse):
    return next((second for second in range(200) if pulse.hangs(1)), None)


def test_only_a_library_that_neither_reads_nor_waits_hangs():
    pulse = Pulse()
    assert seconds_to_hang(pulse) is None
    pulse.beat(1, "HDF5\na.h5")
    assert seconds_to_hang(pulse) == MAX_SILENT_SECONDS + 1
    pulse.beat(-1)
    assert seconds_to_hang(pulse) is None
    pulse.beat(1, "HDF5\na.h5", 100 * MIB)
    assert seconds_to_hang(pulse) == MAX_SILENT_SECONDS + 101


def test_a_library_that_keeps_reading_may_take_any_time():
    pulse = Pulse()
    pulse.beat(1, "HDF5\na.h5")
    for _ in range(100):
        assert not any(pulse.hangs(1) for _ in range(MAX_SILENT_SECONDS))
        pulse.beat(-1)
        pulse.beat(1, "HDF5\nb.h5", 0)
    assert "hung on b.h5" in pulse.blame("hung")
