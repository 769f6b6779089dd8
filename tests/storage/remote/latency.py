"""A proxy on loopback that makes a server seem far away."""

import queue
import socket
import threading
import time
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from tests.storage.remote.servers import serving

_PIECE = 1 << 20


@contextmanager
def delayed(port, round_trip=0.05):
    """`with delayed(server_port) as proxy:` gives `proxy.port`, which is `round_trip` away.

    A new connection costs one round trip, as TCP's handshake does. Answers come as fast as they
    can, unless `proxy.rate` is set to the bytes a second that all connections share.
    """
    with serving(_Proxy(port, round_trip)) as proxy:
        yield proxy


class _Proxy(ThreadingTCPServer):
    """`round_trips` is the longest chain of questions that each came after the last one's answer.

    It counts the waits of a client without a clock, and may be set to 0 between measurements.
    """

    daemon_threads, request_queue_size = True, 128

    def __init__(self, target, round_trip):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port, self.target, self.one_way = self.server_address[1], target, round_trip / 2
        self.round_trips = self.connections = 0
        self.rate, self._free_at, self._turn = None, 0, threading.Lock()

    def passed_at(self, due, count):
        with self._turn:
            self._free_at = max(self._free_at, due) + count / self.rate
            return self._free_at


class _Relay(BaseRequestHandler):
    def handle(self):
        proxy = self.server
        proxy.connections += 1
        self._shaken_at = time.monotonic() + 2 * proxy.one_way
        self._asked = proxy.round_trips + 1  # the place in the chain of its latest question
        self._handshake = self._asked
        with suppress(OSError), socket.create_connection(("127.0.0.1", proxy.target)) as server:
            for end in (server, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            up, down = queue.SimpleQueue(), queue.SimpleQueue()
            threads = [
                threading.Thread(target=work, args=arguments, daemon=True)
                for work, *arguments in [
                    (self._take, self.request, up),
                    (self._give, up, server),
                    (self._take, server, down),
                    (self._give, down, self.request),
                ]
            ]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()

    def _take(self, source, line):
        with suppress(OSError):
            while data := source.recv(_PIECE):
                place = self._asked
                if source is self.request:
                    place = max(self.server.round_trips, self._handshake) + 1
                    self._handshake = 0
                line.put((self._due(), place, data))
        line.put((self._due(), 0, b""))

    def _due(self):
        return max(time.monotonic(), self._shaken_at) + self.server.one_way

    def _give(self, line, target):
        try:
            while True:
                due, place, data = line.get()
                if self.server.rate and target is self.request:
                    due = self.server.passed_at(due, len(data))
                if (wait := due - time.monotonic()) > 0:
                    time.sleep(wait)
                if not data:
                    return target.shutdown(socket.SHUT_WR)
                if target is self.request:
                    self.server.round_trips = max(self.server.round_trips, place)
                else:
                    self._asked = place
                target.sendall(data)
        except OSError:  # that end hung up, so its peer must hear of it
            with suppress(OSError):
                target.shutdown(socket.SHUT_RDWR)
