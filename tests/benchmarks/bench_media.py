"""Sound and video, against a plain loop over the same decoder."""

import io

from tests.benchmarks.harness import at_most, best_of_each


def run():
    import av
    import numpy as np

    from tests.support import picture
    from tests.support.media import sound, tone
    from viewer.content.media.clip import Clip

    out, scene = io.BytesIO(), picture(1280, 720)
    with av.open(out, "w", "mp4") as container:
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast", "g": "30"})
        stream.width, stream.height = 1280, 720
        for number in range(90):
            frame = av.VideoFrame.from_ndarray(np.roll(scene, number * 4, 1), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    film, speech = out.getvalue(), sound("flac", tone(300))

    def frames():
        video = Clip(film).video
        for number in range(len(video.times)):
            video.pixels(number)

    def plain_frames():
        with av.open(io.BytesIO(film)) as container:
            for frame in container.decode(video=0):
                frame.to_ndarray(format="rgb24")

    def plain_samples():
        with av.open(io.BytesIO(speech)) as container:
            np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])

    times = best_of_each(frames, plain_frames, repeat=3)
    yield at_most("step through 90 frames of 720p video", 1.5, "a PyAV loop", *times)
    times = best_of_each(lambda: Clip(speech).sound(), plain_samples, repeat=3)
    yield at_most("decode five minutes of FLAC", 2, "a PyAV loop", *times)
