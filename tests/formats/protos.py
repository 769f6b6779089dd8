"""The messages that payloads hold, declared to the protobuf library."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

# A field is name:number:type, with * after a repeated type.
MESSAGES = {
    "Dim": "size:1:int64 name:2:string",
    "Shape": "dim:2:Dim*",
    "Tensor": """dtype:1:int32 shape:2:Shape content:4:bytes floats:5:float* doubles:6:double*
        ints:7:int32* strings:8:bytes* complexes:9:float* longs:10:int64* bools:11:bool*
        wide_complexes:12:double* halves:13:int32* uints:16:uint32* ulongs:17:uint64*
        float8:18:bytes""",
    "Image": "height:1:int32 width:2:int32 encoded:4:bytes",
    "Audio": "rate:1:float encoded:4:bytes",
    "Histogram": "min:1:double max:2:double limits:6:double* counts:7:double*",
    "Value": """tag:1:string simple:2:float image:4:Image histogram:5:Histogram audio:6:Audio
        tensor:8:Tensor""",
    "Summary": "values:1:Value*",
    "Event": "wall_time:1:double step:2:int64 file_version:3:string summary:5:Summary",
    "Floats": "values:1:float* keys:2:uint64* shape:3:uint64*",
    "Doubles": "values:1:double*",
    "Ints": "values:1:int32*",
    "Blobs": "values:1:bytes* content_type:2:string",
    "Held": "floats:2:Floats doubles:3:Doubles ints:7:Ints blobs:9:Blobs",
    "Entry": "key:1:string value:2:Held",
    "Record": "features:1:Entry* label:2:Entry* uid:3:string",
}
EXAMPLE_SCHEMA = """
name: "example.proto" syntax: "proto3"
message_type { name: "B" field { name: "value" number: 1 type: TYPE_BYTES label: LABEL_REPEATED } }
message_type { name: "F" field { name: "value" number: 1 type: TYPE_FLOAT label: LABEL_REPEATED } }
message_type { name: "I" field { name: "value" number: 1 type: TYPE_INT64 label: LABEL_REPEATED } }
message_type { name: "Feature" oneof_decl { name: "kind" }
  field { name: "bytes" number: 1 type_name: "B" oneof_index: 0 }
  field { name: "float32" number: 2 type_name: "F" oneof_index: 0 }
  field { name: "int64" number: 3 type_name: "I" oneof_index: 0 } }
message_type { name: "Features"
  nested_type { name: "FeatureEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }
    field { name: "value" number: 2 type_name: "Feature" label: LABEL_OPTIONAL } }
  field { name: "feature" number: 1 type_name: "FeatureEntry" label: LABEL_REPEATED } }
message_type { name: "Example" field { name: "features" number: 1 type_name: "Features" } }
"""


def example_class():
    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(EXAMPLE_SCHEMA, descriptor_pb2.FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


def _declare():
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="payloads.proto", syntax="proto3")
    for name, fields in MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, number, kind in (one.split(":") for one in fields.split()):
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=int(number), label=label)
            if (kind := kind.rstrip("*")) in MESSAGES:
                field.type_name = kind
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    (pool := descriptor_pool.DescriptorPool()).Add(file)
    return pool


_POOL = _declare()


def serialized(name, /, **fields):
    message = message_factory.GetMessageClass(_POOL.FindMessageTypeByName(name))
    return message(**fields).SerializeToString()
