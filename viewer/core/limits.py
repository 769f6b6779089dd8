"""Every limit on input, in one place. docs/limits.md states them for users."""

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30

MAX_RECORD_BYTES = 2 * GIB - 1  # protobuf's own limit
MAX_LOST_START_BYTES = 32 * MIB  # junk before the first record; zeros do not count
MAX_RESTORED_BYTES = 64 * MIB
MAX_HEADER_BYTES = 4 * MIB  # an NPY header; 20,000 long field names fit
MAX_SIDECAR_BYTES = 64 * MIB  # label files and JSON; record indexes go by MAX_INDEX_BYTES
MAX_JOINED_BYTES = 2 * GIB  # a table to join, which is held in memory unless it is an array
MAX_VECTOR_BYTES = 8 * GIB  # all the vectors of one feature as float32
MAX_INDEX_BYTES = 4 * GIB
MAX_UNRANGED_BYTES = 128 * MIB  # a file on a web server that ignores range requests
MAX_NESTING = 32  # messages in messages, values in bytes, structured dtypes
MAX_UNKNOWN_FIELDS = 1 << 20  # in one protobuf of unknown schema
MAX_PIXELS = 1 << 28  # one image, all its frames together
MAX_FRAME_PIXELS = 1 << 26  # one frame of a video; 8K has half as many
MAX_SAMPLES = 1 << 28  # of one compressed sound, all its channels together
MAX_ELEMENTS = 1 << 28  # one tensor decoded from bytes
MAX_INFLATED_BYTES = 1 * GIB  # one compressed value inside a record
MAX_PICKLE_BYTES = 1 * GIB  # an array of Python objects, which is read whole
MAX_PICKLE_STEPS = 1 << 24  # in one pickle; a run of numbers counts as one
MAX_SHARING = 8  # items that shared objects may stand for, for each byte of their pickle
MAX_WINDOW_BYTES = 256 * MIB  # what a Zstandard or xz stream may refer back to
MAX_SPILL_BYTES = 16 * GIB  # decompressed bytes on disk, for jumps within one long frame
MAX_FEATURES = 20_000  # distinct names that a schema keeps
MAX_LISTED_BOXES = 1_000_000  # in the gallery of objects
MAX_INNER_FIELDS = 2_000  # listed of JSON or of a schema; others can still be named
MAX_OBJECT_KEYS = 256  # an object with more has ids for keys, and is listed as one field
MAX_SPARSE_COLUMNS = 5_000  # of a CSV or Parquet file with under 1% of over MAX_SPARSE_CELLS filled
MAX_SPARSE_CELLS = 1 << 26
MAX_NUMBERED_SHARDS = 100_000  # in one brace pattern
ROW_BITS = 40
MAX_ROWS = 1 << ROW_BITS  # in one shard
MAX_EMPTY_ROWS = 1 << 24  # of no bytes each: a header alone can declare hours of work
QUERY_MEMORY_BYTES = 10**9  # DuckDB's share of a query; past it, it spills to the cache folder
