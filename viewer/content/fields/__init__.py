"""The fields inside a value: of JSON, msgpack, an Example or a message of a known schema."""
