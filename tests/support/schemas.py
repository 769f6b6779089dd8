"""A protobuf schema in two files, and messages of it that are encoded by hand."""

import struct

from tests.support.payloads import field, varint

POINT = """
syntax = "proto2";
package geo;
message Point {
  optional double x = 1;
  optional double y = 2 [default = -1];
  extensions 100 to 199;
}
extend Point { optional int32 floor = 100; }
"""
TRIP = """
syntax = "proto3";
package geo;
// import "not/this.proto";
import "geo/point.proto";
import "google/protobuf/timestamp.proto";
enum Mode { WALK = 0; BUS = 1; }
message Leg { Mode mode = 1; repeated Point points = 2; }
message Note { string text = 1; repeated Note replies = 2; }
message Trip {
  string name = 1;
  repeated Leg legs = 2;
  repeated float fares = 3;
  map<string, int64> counts = 4;
  oneof paid { int32 coins = 5; string card = 6; }
  Note note = 7;
  google.protobuf.Timestamp start = 8;
  bytes photo = 9;
}
"""


def write_schema(folder):
    (folder / "geo").mkdir(parents=True)
    (folder / "geo/point.proto").write_text(POINT)
    (folder / "geo/trip.proto").write_text(TRIP)
    return folder / "geo/trip.proto"


def trip(number, more=b""):
    points = b"".join(field(2, field(1, float(n)) + field(2, float(n * n))) for n in range(3))
    legs = field(2, field(1, 1) + points) + field(2, field(2, varint(100 << 3) + varint(4)))
    fares = field(3, struct.pack("<2f", 0.5, number))
    counts = field(4, field(1, "bags") + field(2, number))
    paid = field(6, "visa") if number % 2 else field(5, 3)
    note = field(7, field(1, "hi") + field(2, field(1, "ho")))
    return field(1, f"trip {number}") + legs + fares + counts + paid + note + more
