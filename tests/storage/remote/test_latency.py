import http.client

from tests.storage.remote.latency import delayed


def test_the_proxy_passes_bytes_on_and_counts_round_trips(web, shard):
    web.files["a"] = shard
    with delayed(web.server_port, round_trip=0.002) as proxy:
        for _ in range(2):
            connection = http.client.HTTPConnection("127.0.0.1", proxy.port)
            connection.request("GET", "/a")
            assert connection.getresponse().read() == shard
            connection.close()
    assert (proxy.connections, proxy.round_trips) == (2, 4)
